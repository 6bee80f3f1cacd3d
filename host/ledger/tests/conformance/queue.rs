//! What the queue looks up: ids by prefix, what a grant would release, and earlier decisions.

use countersign_consent::Digest;
use countersign_consent::admit::Status;
use countersign_consent::decide::Cover;
use countersign_consent::effect::Category;
use countersign_consent::grant::{GrantKind, Scope, Terms};
use countersign_consent::ids::ApprovalId;
use countersign_consent::time::Seconds;
use countersign_ledger::approvals::Approval;
use countersign_ledger::{Answer, Identity, NewSession, Revocation, Signature, fresh};

use crate::host::{Host, call, recorded, write};
use crate::person::{on_each_backend, timed_terms};

fn ids(approvals: Vec<Approval>) -> Vec<ApprovalId> {
    approvals.into_iter().map(|approval| approval.id).collect()
}

#[test]
fn a_prefix_is_matched_as_plain_text_against_open_and_ended_requests() {
    on_each_backend(|person| {
        let host = person.host();
        let [open, denied] = ["/w/a", "/w/b"].map(|path| host.request(&write(path)));
        person.deny(&denied, "no").unwrap();
        let found = |prefix: &str| person.ledger.requests_starting_with(prefix).unwrap();
        assert_eq!(found("ap_"), [(open.clone(), Status::Pending), (denied, Status::Denied)]);
        assert_eq!(found(&open.as_str()[..13]), [(open, Status::Pending)]);
        for pattern in ["ap_%", "ap__", "ap_*", "p_"] {
            assert_eq!(found(pattern), [], "{pattern}");
        }
    });
}

#[test]
fn what_a_grant_would_release_is_what_it_then_releases_and_asking_changes_nothing() {
    on_each_backend(|person| {
        let mut host = person.host();
        let stranger = person.host_with(&person.open_session(NewSession::For { actor: "other" }));
        let [own, covered] = ["/w/src/a", "/w/src/b"].map(|path| host.request(&write(path)));
        let others = [
            host.request(&write("/w/docs/a")),
            host.request(&call(Category::Delete, "/w/src/c")),
            host.request(&call(Category::Share, "/w/src/d")),
            stranger.request(&write("/w/src/e")),
        ];
        let (kind, actor) = (GrantKind::Similar, Some(host.session.grantee()));
        let terms = Terms { kind, actor, ..timed_terms("/w/src") };
        let listed = ids(person.ledger.would_release(std::slice::from_ref(&terms)).unwrap());
        assert_eq!(listed, [own.clone(), covered.clone()]);
        assert_eq!(person.status(&covered), Status::Pending);
        assert_eq!(host.refresh().grants_near(&write("/w/src/b")), []);

        let signed = person.sign_approval(&own, Scope::Grant(terms));
        let admission = person.ledger.admit(Signature::Decision(&signed)).unwrap();
        assert_eq!((admission.released, person.status(&covered)), (1, Status::Released));
        assert_eq!(others.each_ref().map(|id| person.status(id)), [Status::Pending; 4]);
        recorded(host.refresh().under(&write("/w/src/b"), Cover::Timed(admission.grant.unwrap())));
    });
}

#[test]
fn several_proposed_grants_and_those_in_force_cover_a_call_together() {
    on_each_backend(|person| {
        person.grant("/x");
        let host = person.host();
        let mut three_places = write("/x/a");
        three_places.effects.extend(["/y/a", "/z/a"].into_iter().flat_map(|it| write(it).effects));
        let id = host.request(&three_places);
        let proposed = ["/y", "/z"].map(timed_terms);
        assert_eq!(ids(person.ledger.would_release(&proposed[..1]).unwrap()), []);
        assert_eq!(ids(person.ledger.would_release(&proposed).unwrap()), [id]);
    });
}

#[test]
fn earlier_decisions_are_the_same_agents_on_the_same_server_and_recent() {
    on_each_backend(|person| {
        let approved = |host: &Host, path: &str| {
            let id = host.request(&write(path));
            person.approve(&id);
            id
        };
        let (mut host, ended) = (person.host(), person.host());
        approved(&host, "/w/old");
        recorded(host.spend(&write("/w/old"), &host.approved(&write("/w/old"))));
        person.backend.advance_clock(200);

        let spent = approved(&ended, "/w/spent");
        recorded(ended.spend(&write("/w/spent"), &ended.approved(&write("/w/spent"))));
        ended.ledger.leave();
        let (unused, denied) = (approved(&host, "/w/unused"), host.request(&write("/w/denied")));
        person.deny(&denied, "no").unwrap();

        person.ledger.revoke(Revocation::Approval(&approved(&host, "/w/revoked"))).unwrap();
        let other = person.host_with(&person.open_session(NewSession::For { actor: "other" }));
        approved(&other, "/w/other-agent");
        let (ledger, view) = (person.backend.open(), host.view.clone());
        let who = Identity { actor: "agent".to_owned(), token: None, agent_token: Some(fresh()) };
        let by_token = Host { session: ledger.join(&who).unwrap(), view, who, ledger };
        approved(&by_token, "/w/same-name");
        let mut draft = host.draft(&write("/w/other-server"));
        draft.intent.server_identity = Digest::of("another");
        let asked = host.ask_with(&write("/w/other-server"), &draft, false).unwrap();
        let Answer::Waiting { waiter, .. } = asked else { panic!("expected to wait") };
        person.approve(waiter.approval());
        let released = host.request(&write("/x/released"));
        let grant = person.grant("/x");
        recorded(host.refresh().under(&write("/x/released"), Cover::Timed(grant)));
        assert_eq!(person.status(&released), Status::Spent);

        let waiting = host.request(&write("/w/waiting"));
        let found = ids(person.ledger.decided_like(&waiting, Seconds(100)).unwrap());
        assert_eq!(found, [denied, unused, spent]);
    });
}
