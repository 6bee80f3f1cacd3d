//! A scenario leaves the machine alone, and fixtures stay out of real installations.

use std::fs;
use std::process::Command;

use super::{author, play};
use crate::support::{World, assert_has, assert_lacks};

#[test]
fn a_scenario_changes_and_quotes_no_file_outside_its_folder() {
    let world = author();
    let (outside, folder) =
        (world.file("outside/a.txt", "the author's own\n"), world.path("outside"));
    let link = format!("files.out = {{ link = '{folder}' }}\n");
    let write = |server: &str, tool: &str, key: &str| {
        format!(
            "[[step]]\nserver = '{server}'\ntool = '{tool}'\narguments = {{ {key} = '{outside}', content = 'x' }}\n"
        )
    };
    let texts = [
        format!("{link}files.'out/a.txt' = 'x'\n[[step]]\nfiles.out = true"),
        format!(
            "{link}servers.a = {{ provider = 'files', roots = ['out'] }}\n[[step]]\nfiles.out = true"
        ),
        format!("{link}[[step]]\nfiles.'out/a.txt' = 'x'"),
        format!("files.a = {{ link = '{outside}' }}\n[[step]]\nwrite.a = 'x'\nfiles.a = 'x'"),
        write("files", "write", "path")
            + "expect = 'refused'\nresult = 'inside the shared folders'",
        write("claude-code", "Write", "file_path") + "expect = 'asks'",
    ];
    let (reports, ran) = play(&world, &texts, &[]);
    for report in &reports[..3] {
        assert_has(&report.to_string(), "leads outside the scenario's own folders");
    }
    assert!(reports[3..].iter().all(|report| report["status"] == "passed"), "{}", ran.out);
    assert_lacks(&ran.out, "the author's own");

    let into_git = "branch = 'main'\nfiles.g = { link = '.git' }\n[[step]]\nwrite.'g/config' = ''\nfiles.g = true";
    assert_has(&play(&world, &[into_git.into()], &[]).1.out, "own files cannot be changed");
    assert_eq!(fs::read_to_string(outside).unwrap(), "the author's own\n");
}

#[test]
fn a_later_step_cannot_lead_a_root_or_the_repository_outside() {
    let world = author();
    let outside = world.path("linked-repository");
    let git = |words: &[&str]| World::finish(Command::new("git").args(words)).ok().out;
    git(&["init", "--quiet", &outside]);
    let identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"];
    git(&[&identity[..], &["-C", &outside, "commit", "--allow-empty", "--message=a"]].concat());
    let state = || git(&["-C", &outside, "status", "--short", "--branch"]);
    let before = state();

    let link = format!("{{ link = '{outside}' }}");
    let replace =
        format!("[[step]]\nwrite.'/srv/app' = false\n[[step]]\nwrite.'/srv/app' = {link}\n");
    let write = |path: &str, content: &str| {
        format!(
            "[[step]]\nserver = 'files'\ntool = 'write'\nexpect = 'asks'\n\
             arguments = {{ path = '{path}', content = '{content}' }}\n\
             [[step]]\napprove = 'once'\nexpect = 'runs'\n"
        )
    };
    let check_out = "[[step]]\nbranch = 'other'\nfiles.none = false";
    let redirect = write(".git/commondir", &format!("{outside}/.git"));
    let texts = [
        format!("{replace}{}", write("a", "text")),
        format!("branch = 'main'\n{replace}{check_out}"),
        format!(
            "branch = 'main'\nfiles.'/srv/app' = false\nfiles.'/srv/app/' = {link}\n{check_out}"
        ),
        format!("branch = 'main'\n{redirect}{check_out}"),
    ];
    let (reports, _) = play(&world, &texts, &[]);
    for report in &reports[..3] {
        assert_has(&report.to_string(), "leads outside the scenario's own folders");
    }
    assert_has(&reports[3].to_string(), "`.git` is gone or leads elsewhere");
    assert_eq!(state(), before);
}

#[test]
fn a_scenario_leaves_the_installation_its_clock_and_the_temporary_folder_as_they_were() {
    let world = World::new();
    world.trust_policy("forbid (principal, action, resource);");
    let state = || {
        let sql = "SELECT clock_ms, (SELECT count(*) FROM audit) FROM installation";
        let row = |row: &rusqlite::Row| Ok((row.get::<_, u64>(0)?, row.get::<_, u64>(1)?));
        world.database().query_row(sql, [], row).unwrap()
    };
    let before = state();
    let scenario = "[[step]]\nwait = '1000h'\n[[step]]\nserver = 'files'\ntool = 'write'\n\
                    arguments = { path = '~/a', content = '' }\nexpect = 'asks'\n\
                    effects = ['create /home/me/a']\n\
                    [servers.files]\nprovider = 'files'\nroots = ['~']";
    let file = world.file("scenario.toml", scenario);
    let temporary = world.top.join("temporary");
    fs::create_dir(&temporary).unwrap();
    let mut command = world.command(&["test", &file]);
    command
        .env("TMPDIR", &temporary)
        .env("XDG_CACHE_HOME", author().top.join(".cache").canonicalize().unwrap());
    assert_has(
        &World::finish(command.env("COUNTERSIGN_SESSION", "st_none")).out,
        "1 scenario passed",
    );
    assert_eq!(state(), before);
    assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
}

#[test]
fn a_servers_command_is_started_only_when_that_is_asked_for() {
    let world = author();
    let server = world.fixture("real", &[]);
    let scenario = format!(
        "policies = 'reads-pass'\nproject = '/data/app'\nhome = '/data/me'\n\
         [servers.real]\ncommand = {:?}\nplugins = ['any-effect']\n\
         [[step]]\ntool = 'echo'\narguments = {{ path = '/data/app/a', text = 'hello' }}\nexpect = 'runs'",
        server.command
    );
    let (reports, _) = play(&world, std::slice::from_ref(&scenario), &[]);
    assert_has(reports[0]["error"].as_str().unwrap(), "--start-servers");
    let stand_in = scenario.replace("plugins =", "stand-in = true\nplugins =");
    play(&world, &[stand_in], &["--start-servers"]).1.ok();
    assert_eq!(server.received(), "");

    play(&world, &[scenario], &["--start-servers"]).1.ok();
    assert_eq!(server.calls().len(), 1);
}

#[test]
fn cases_know_a_fixture_by_name_and_trust_does_not() {
    let world = World::new();
    let case = "[[case]]\nname = 'a'\nserver = 'any-effect'\ntool = 'poke'\nverdict = 'refuse'\n\
                arguments = { act = 'delete', path = '/w/a' }\neffects = ['delete /w/a']";
    let cases = world.file("cases.toml", case);
    world.run(&["policy", "test", "--policies", "read-only", "--cases", &cases]).ok();

    world.state_file("config.toml", "[servers.a]\nprovider = 'any-request'");
    assert_has(&world.terminal(&["trust"]).finish().err, "there is no plugin `any-request`");
    let added = world.terminal(&["plugin", "add", "any-effect"]).finish();
    assert_has(&added.err, "expected a file's path");
}
