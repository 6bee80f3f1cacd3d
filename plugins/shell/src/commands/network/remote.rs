//! ssh, scp, rsync and nc. The first three are also an `execute`, because the person's own SSH settings
//! can send a name to another host, or run a program to reach it.

use countersign_plugin::{Effect, Operand};

use crate::commands::address::{self, Site};
use crate::context::Context;
use crate::options::Options;
use crate::word::Word;

/// The options of `-o` that neither run a program, nor name a file or another host.
const HARMLESS_SETTINGS: &str = "batchmode connecttimeout identitiesonly loglevel \
    passwordauthentication serveraliveinterval stricthostkeychecking";

pub(super) fn ssh(cx: &mut Context, arguments: &[Word]) {
    const SSH: &str = "-p= -l= -i= -o= -4 -6 -C -n -q -t -T -v";
    cx.execute(&[]);
    let before = cx.leading_options(SSH, arguments);
    let Some((host, rest)) = before.operands.split_first() else { return };
    // ssh goes on reading options after the host, and keeps the first value of each.
    let after = cx.leading_options(SSH, rest);
    check_settings(cx, &before);
    check_settings(cx, &after);
    if before.problem.is_none() {
        let port = port(before.values("-p").chain(after.values("-p")).next());
        let site = host.text().and_then(|host| match address::of_url(host) {
            Some((site, _)) => Some(site).filter(|_| port == Some(22)),
            None => Site::new(host, port?),
        });
        connect(cx, site.as_ref());
    }
}

pub(super) fn scp(cx: &mut Context, arguments: &[Word]) {
    let options = cx.options("-P= -i= -o= -r -p -C -q -v -4 -6", arguments);
    check_settings(cx, &options);
    copy(cx, &options, port(options.value("-P")));
}

pub(super) fn rsync(cx: &mut Context, arguments: &[Word]) {
    const RSYNC: &str = "-a|--archive -r|--recursive -v|--verbose -q|--quiet -z|--compress \
        -h|--human-readable -l|--links -p|--perms -t|--times -c|--checksum -u|--update \
        -n|--dry-run -i|--itemize-changes -P --progress --partial --stats --exclude= --include=";
    let options = cx.options(RSYNC, arguments);
    copy(cx, &options, Some(22));
}

fn copy(cx: &mut Context, options: &Options, port: Option<u16>) {
    cx.execute(&[]);
    for (index, operand) in options.operands.iter().enumerate() {
        let is_target = index > 0 && index + 1 == options.operands.len();
        let Some(host) = address::remote_host(operand.start()) else {
            // After an option that is not listed, an operand may be that option's value.
            match (options.problem, is_target) {
                (Some(_), _) => {}
                (None, true) => cx.touch(operand, |path| Effect::create(path).subtree()),
                (None, false) => cx.read_tree(operand),
            }
            continue;
        };
        let site = match &operand.start()[host.len()..] {
            rest if rest.starts_with("://") => {
                operand.text().and_then(address::of_url).map(|(site, _)| site)
            }
            rest if rest.starts_with("::") => Site::new(host, 873),
            _ => port.and_then(|port| Site::new(host, port)),
        };
        connect(cx, site.as_ref());
        if is_target {
            share_unless_here(cx, site.as_ref());
        }
    }
}

pub(super) fn netcat(cx: &mut Context, arguments: &[Word]) {
    let options = cx.options("-z -v -n -N -4 -6 -w= -q=", arguments);
    let site = match &options.operands[..] {
        [host, number] if options.problem.is_none() => {
            host.text().zip(port(Some(number))).and_then(|(host, port)| Site::new(host, port))
        }
        _ => None,
    };
    connect(cx, site.as_ref());
    if !options.has("-z") {
        share_unless_here(cx, site.as_ref());
    }
}

fn port(given: Option<&Word>) -> Option<u16> {
    given.map_or(Some(22), |port| port.text()?.parse().ok())
}

fn connect(cx: &mut Context, site: Option<&Site>) {
    match site {
        Some(site) => cx.emit(site.connect()),
        None => cx.unknown_site("the site that it contacts cannot be worked out"),
    }
}

fn share_unless_here(cx: &mut Context, site: Option<&Site>) {
    if !site.is_some_and(Site::is_this_machine) {
        cx.emit(Effect::share(Operand::None));
    }
}

fn check_settings(cx: &mut Context, options: &Options) {
    let is_harmless = |setting: &Word| {
        let name = setting.start().split_once(['=', ' ']).map_or("", |(name, _)| name);
        HARMLESS_SETTINGS.split_whitespace().any(|known| known.eq_ignore_ascii_case(name))
    };
    if !options.values("-o").all(is_harmless) {
        cx.unknown("a setting of ssh may run a program, or lead to another host");
    }
}
