//! A report as JUnit XML, which CI services read.

use std::io;

use countersign_consent::text::visible;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::report::{Report, ScenarioReport, Status, StepReport};

type Xml = Writer<Vec<u8>>;

impl Report {
    /// Every text is escaped as for a terminal first, because XML cannot hold control characters at all.
    pub fn junit(&self) -> io::Result<Vec<u8>> {
        let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        let mut attributes = vec![("name", "countersign".to_owned())];
        attributes.extend(totals(&self.scenarios));
        element(&mut xml, "testsuites", &attributes, |xml| {
            self.scenarios.iter().try_for_each(|scenario| suite(xml, scenario))
        })?;
        Ok([xml.into_inner(), b"\n".to_vec()].concat())
    }
}

/// A scenario that could not start is one test, which has the error.
fn totals(scenarios: &[ScenarioReport]) -> Vec<(&'static str, String)> {
    let of_tests = |scenario: &ScenarioReport| match scenario.error {
        Some(_) => vec![Status::Error],
        None => scenario.steps.iter().map(|step| step.status).collect(),
    };
    let all: Vec<_> = scenarios.iter().flat_map(of_tests).collect();
    let count = |status| all.iter().filter(|it| **it == status).count().to_string();
    vec![
        ("tests", all.len().to_string()),
        ("failures", count(Status::Failed)),
        ("errors", count(Status::Error)),
        ("skipped", count(Status::Skipped)),
        ("time", format!("{:.3}", scenarios.iter().map(|it| it.seconds).sum::<f64>())),
    ]
}

fn suite(xml: &mut Xml, scenario: &ScenarioReport) -> io::Result<()> {
    let mut attributes = vec![("name", scenario.name.clone()), ("file", scenario.file.clone())];
    attributes.extend(totals(std::slice::from_ref(scenario)));
    element(xml, "testsuite", &attributes, |xml| {
        let Some(error) = &scenario.error else {
            let mut steps = scenario.steps.iter().enumerate();
            return steps.try_for_each(|(index, step)| case(xml, scenario, index + 1, step));
        };
        let attributes = [
            ("name", "the scenario can start".to_owned()),
            ("classname", scenario.name.clone()),
            ("file", scenario.file.clone()),
        ];
        element(xml, "testcase", &attributes, |xml| {
            problem(xml, "error", std::slice::from_ref(error))
        })
    })
}

fn case(
    xml: &mut Xml,
    scenario: &ScenarioReport,
    number: usize,
    step: &StepReport,
) -> io::Result<()> {
    let attributes = [
        ("name", format!("step {number}, {}", step.name)),
        ("classname", scenario.name.clone()),
        ("file", scenario.file.clone()),
        ("line", step.line.to_string()),
        ("time", format!("{:.3}", step.seconds)),
    ];
    element(xml, "testcase", &attributes, |xml| match step.status {
        Status::Passed => Ok(()),
        Status::Skipped => xml.create_element("skipped").write_empty().map(drop),
        Status::Failed | Status::Error => problem(xml, "failure", &step.failure),
    })
}

fn problem(xml: &mut Xml, name: &str, lines: &[String]) -> io::Result<()> {
    let lines: Vec<_> = lines.iter().map(|line| visible(line)).collect();
    // Some services show only the message, so it has the first difference in full.
    let is_part = |line: &&String| line.starts_with("  - ") || line.starts_with("  + ");
    let first = lines.iter().take(1).chain(lines.iter().skip(1).take_while(is_part));
    let message = first.map(|line| line.trim()).collect::<Vec<_>>().join(" ");
    let start = xml.create_element(name).with_attribute(("message", message.as_str()));
    start.write_text_content(BytesText::new(&lines.join("\n"))).map(drop)
}

fn element(
    xml: &mut Xml,
    name: &str,
    attributes: &[(&str, String)],
    content: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let shown: Vec<_> = attributes.iter().map(|(key, value)| (*key, visible(value))).collect();
    let attributes = shown.iter().map(|(key, value)| (*key, value.as_str()));
    xml.create_element(name).with_attributes(attributes).write_inner_content(content).map(drop)
}
