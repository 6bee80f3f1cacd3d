//! The server's tools, including those that `--caps` adds.

use countersign_plugin::Category::{Create, Read, Share, Update};
use countersign_plugin::KnownTool;

use Kind::{Acts, Arranges, LoadsLogins, Looks, MayShowLogins, Opens, ReadsStorage, RunsCode};
use Kind::{Draws, Tabs, WritesStorage};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Looks,
    /// Draws on the page with the CSS in `style`.
    Draws,
    /// Scrolls, resizes or closes; cannot submit anything.
    Arranges,
    /// Does on a page what a person would do with the mouse or keyboard.
    Acts,
    Opens,
    Tabs,
    /// Runs the agent's code, or lets it supply a page's.
    RunsCode,
    MayShowLogins,
    ReadsStorage,
    WritesStorage,
    LoadsLogins,
}

pub(crate) struct Tool {
    /// Its name after `browser_`.
    name: &'static str,
    arguments: &'static str,
    pub(crate) kind: Kind,
    pub(crate) summary: &'static str,
}

const fn tool(
    name: &'static str,
    arguments: &'static str,
    kind: Kind,
    summary: &'static str,
) -> Tool {
    Tool { name, arguments, kind, summary }
}

#[rustfmt::skip]
pub(crate) const TOOLS: &[Tool] = &[
    tool("navigate", "url", Opens, "Open a page"),
    tool("navigate_back", "", Arranges, "Go back to the last page"),
    tool("tabs", "action index url isolatedContext", Tabs, "List, open, close or switch tabs"),
    tool("close", "", Arranges, "Close the browser"),
    tool("resize", "width height", Arranges, "Resize the window"),
    tool("emulate_media", "colorScheme reducedMotion forcedColors contrast media", Arranges, "Change how the page is displayed"),

    tool("snapshot", "target filename depth boxes", Looks, "Read the page"),
    tool("find", "text regex maxResults filename", Looks, "Search the page"),
    tool("take_screenshot", "element target type filename fullPage scale", Looks, "Take a screenshot"),
    tool("pdf_save", "filename", Looks, "Save the page as a PDF"),
    tool("wait_for", "time text textGone", Looks, "Wait for the page"),
    tool("console_messages", "level all filename", Looks, "Read the page's console"),
    tool("network_requests", "static filter all filename", Looks, "List the page's requests"),
    tool("network_request", "index part filename", MayShowLogins, "Read one request and its reply"),

    tool("click", "element target doubleClick button modifiers", Acts, "Click on the page"),
    tool("type", "element target text submit slowly", Acts, "Type on the page"),
    tool("press_key", "key", Acts, "Press a key"),
    tool("fill_form", "fields", Acts, "Fill in a form"),
    tool("select_option", "element target values", Acts, "Choose from a list"),
    tool("drag", "startElement startTarget endElement endTarget", Acts, "Drag on the page"),
    tool("handle_dialog", "accept promptText", Acts, "Answer the page's dialog"),
    tool("file_upload", "paths", Acts, "Upload files to the page"),
    tool("drop", "element target paths data", Acts, "Drop files or text on the page"),
    tool("hover", "element target", Arranges, "Point at the page"),
    tool("mouse_click_xy", "x y button clickCount delay", Acts, "Click on the page"),
    tool("mouse_drag_xy", "startX startY endX endY", Acts, "Drag on the page"),
    tool("mouse_down", "button", Acts, "Press a mouse button"),
    tool("mouse_up", "button", Acts, "Release a mouse button"),
    tool("mouse_move_xy", "x y", Arranges, "Point at the page"),
    tool("mouse_wheel", "deltaX deltaY", Arranges, "Scroll the page"),

    tool("evaluate", "element target function filename", RunsCode, "Run JavaScript in the page"),
    tool("run_code_unsafe", "code filename", RunsCode, "Run JavaScript in the server, outside the browser"),
    tool("route", "pattern status body contentType headers removeHeaders", RunsCode, "Change requests, or answer them in a site's place"),
    tool("route_list", "", Looks, "List the requests that are being changed"),
    tool("unroute", "pattern", Arranges, "Stop changing requests"),
    tool("network_state_set", "state", Arranges, "Take the browser offline or online"),

    tool("get_config", "", ReadsStorage, "Read the server's configuration"),
    tool("storage_state", "filename", ReadsStorage, "Save all cookies and storage to a file"),
    tool("set_storage_state", "filename", LoadsLogins, "Load cookies and storage from a file"),
    tool("cookie_list", "domain path", ReadsStorage, "Read cookies"),
    tool("cookie_get", "name", ReadsStorage, "Read a cookie"),
    tool("cookie_set", "name value domain path expires httpOnly secure sameSite", WritesStorage, "Set a cookie"),
    tool("cookie_delete", "name domain path", WritesStorage, "Remove a cookie"),
    tool("cookie_clear", "", WritesStorage, "Remove all cookies"),
    tool("localstorage_list", "", ReadsStorage, "Read the page's storage"),
    tool("localstorage_get", "key", ReadsStorage, "Read the page's storage"),
    tool("localstorage_set", "key value", WritesStorage, "Change the page's storage"),
    tool("localstorage_delete", "key", WritesStorage, "Change the page's storage"),
    tool("localstorage_clear", "", WritesStorage, "Empty the page's storage"),
    tool("sessionstorage_list", "", ReadsStorage, "Read the tab's storage"),
    tool("sessionstorage_get", "key", ReadsStorage, "Read the tab's storage"),
    tool("sessionstorage_set", "key value", WritesStorage, "Change the tab's storage"),
    tool("sessionstorage_delete", "key", WritesStorage, "Change the tab's storage"),
    tool("sessionstorage_clear", "", WritesStorage, "Empty the tab's storage"),

    tool("generate_locator", "element target", Looks, "Name an element for a test"),
    tool("verify_element_visible", "role accessibleName", Looks, "Check the page"),
    tool("verify_text_visible", "text", Looks, "Check the page"),
    tool("verify_list_visible", "element target items", Looks, "Check the page"),
    tool("verify_value", "type element target value", Looks, "Check the page"),

    tool("highlight", "element target style", Draws, "Highlight an element"),
    tool("hide_highlight", "element target", Looks, "Remove a highlight"),
    tool("annotate", "", Looks, "Let you draw on a screenshot"),
    tool("resume", "step location", Acts, "Resume a paused script"),
    tool("start_recording", "", MayShowLogins, "Record what you do and type in the browser"),
    tool("stop_recording", "", MayShowLogins, "Read what you did and typed in the browser"),
    tool("start_tracing", "", MayShowLogins, "Start a trace of pages and requests"),
    tool("stop_tracing", "", Looks, "End the trace"),
    tool("start_video", "filename size fps cursor", Looks, "Start a video of the page"),
    tool("stop_video", "", Looks, "End the video"),
    tool("video_chapter", "title description duration", Looks, "Add a title to the video"),
    tool("video_show_actions", "duration position cursor style", Draws, "Mark actions in the video"),
    tool("video_hide_actions", "", Looks, "Stop marking actions in the video"),
];

impl Tool {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        let name = name.strip_prefix("browser_")?;
        TOOLS.iter().find(|tool| tool.name == name)
    }

    pub(crate) fn takes(&self, argument: &str) -> bool {
        self.arguments.split(' ').any(|name| name == argument)
    }

    /// Every other tool writes the file that `filename` names.
    pub(crate) fn reads_its_filename(&self) -> bool {
        matches!(self.name, "run_code_unsafe" | "set_storage_state")
    }

    /// The video of each further tab is saved beside the first, with a number in its name.
    pub(crate) fn saves_each_tab(&self) -> bool {
        self.name == "start_video"
    }

    pub(crate) fn known(&self) -> KnownTool {
        let categories: &[_] = match self.kind {
            Looks | Draws | MayShowLogins | ReadsStorage => &[Read],
            Arranges | WritesStorage | LoadsLogins => &[Read, Update],
            Acts | Opens | Tabs | RunsCode => &[Read, Update, Share],
        };
        let saves = self.takes("filename") && !self.reads_its_filename();
        let categories =
            categories.iter().copied().chain([Create, Update].into_iter().filter(|_| saves));
        let name = format!("browser_{}", self.name);
        let tool = KnownTool::new(&name, self.arguments.split_whitespace(), categories);
        let tool = tool.fact("profile");
        if self.takes("url") { tool.connects() } else { tool }
    }
}
