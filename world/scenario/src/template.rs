//! Fills a node's name and addresses into a user's text.

use std::path::Path;

use emud_world::{Fault, NodeId};

use crate::interface::not_on;
use crate::{Interface, Node, Scenario};

/// The variable that holds a node's own folder.
pub(crate) const FOLDER: &str = "EMUD_DIR";

pub(crate) struct Template<'a> {
    scenario: &'a Scenario,
    node: &'a Node,
    folder: &'a Path,
}

impl<'a> Template<'a> {
    pub(crate) fn new(scenario: &'a Scenario, node: NodeId, folder: &'a Path) -> Self {
        Self { scenario, node: scenario.node(node), folder }
    }

    /// Braces round any other word are left alone, as are those after a `$`.
    pub(crate) fn fill(&self, text: &str) -> String {
        self.fill_with(text, |_| self.folder.to_string_lossy().into())
    }

    /// The same for a shell line. A path may hold any character, so it goes in by its variable.
    pub(crate) fn fill_line(&self, line: &str) -> String {
        self.fill_with(line, |before| match open_quote(before) {
            None => format!("\"${FOLDER}\""),
            Some('"') => format!("${{{FOLDER}}}"),
            Some(_) => format!("'\"${FOLDER}\"'"),
        })
    }

    fn fill_with(&self, text: &str, folder: impl Fn(&str) -> String) -> String {
        let mut filled = String::new();
        let mut done = 0;
        for (start, _) in text.match_indices('{').filter(|(at, _)| !text[..*at].ends_with('$')) {
            let Some((key, _)) = text[start + 1..].split_once('}') else { break };
            let Node { name, index, .. } = self.node;
            let value = match key {
                "name" => name.clone(),
                "index" => index.to_string(),
                "dir" => folder(&text[..start]),
                _ => match self.of_interface(key) {
                    Some(Ok(value)) => value,
                    _ => continue,
                },
            };
            filled.extend([&text[done..start], &value]);
            done = start + key.len() + 2;
        }
        filled + &text[done..]
    }

    /// The value of a key such as `address`, `address:server` or `address:server@lan`, if it has
    /// that form.
    fn of_interface(&self, key: &str) -> Option<Result<String, Fault>> {
        let (rest, network) = key.split_once('@').map_or((key, None), |(a, b)| (a, Some(b)));
        let (what, node) = rest.split_once(':').map_or((rest, None), |(a, b)| (a, Some(b)));
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
        };
        if !node.into_iter().chain(network).all(is_name) {
            return None;
        }
        let value: fn(&Scenario, &Interface) -> String = match what {
            "address" => |_, interface| interface.address.to_string(),
            "address6" => |scenario, it| scenario.network_of(it.id).address6(it.node).to_string(),
            "interface" if network.is_some() => |_, interface| interface.name.clone(),
            _ => return None,
        };
        Some(self.interface(node, network).map(|interface| value(self.scenario, interface)))
    }

    fn interface(&self, node: Option<&str>, network: Option<&str>) -> Result<&Interface, Fault> {
        let scenario = self.scenario;
        let node = node.map_or(Ok(self.node.id), |name| scenario.find(name))?;
        let Some(network) = network else {
            return Ok(scenario.named_interface(node, &scenario.group(self.node.group).networks));
        };
        let network = &scenario.networks[scenario.find_network(network)?.index()];
        let missing = || not_on(&scenario.node(node).name, network);
        scenario.interface_on(node, network.id).ok_or_else(missing)
    }

    /// Refuses a text in which a template for an address could not be filled.
    fn check(&self, filled: &str) -> Result<(), Fault> {
        let starts = filled.match_indices('{').filter(|(at, _)| !filled[..*at].ends_with('$'));
        for (start, _) in starts {
            let Some((key, _)) = filled[start + 1..].split_once('}') else { break };
            if let Some(Err(fault)) = self.of_interface(key) {
                let cause = format!("the template `{{{key}}}` cannot be filled: {}", fault.cause());
                let names = self.scenario.all_nodes().map(|node| node.name.as_str());
                let node = key.split_once(':').and_then(|(_, rest)| rest.split('@').next());
                return Err(match node.filter(|node| self.scenario.find(node).is_err()) {
                    Some(node) => Fault::new(cause).suggest(node, names),
                    None => Fault::new(cause),
                });
            }
        }
        Ok(())
    }
}

impl Scenario {
    /// Refuses a template that names a node or a network which is not there.
    pub(crate) fn check_templates(&self) -> Result<(), Fault> {
        let mut firsts = self.groups.iter().filter_map(|group| group.members.first());
        firsts.try_for_each(|node| self.check_templates_of(*node))
    }

    pub(crate) fn check_templates_of(&self, node: NodeId) -> Result<(), Fault> {
        let folder = Path::new("/");
        let group = self.group_of(node);
        let variables = self.environment(node, folder).into_iter();
        let variables = variables.map(|(_, value)| value.to_string_lossy().into_owned());
        let files = self.files_of(node, folder).into_iter().map(|(_, content)| content);
        for text in variables.chain(files) {
            let checked = Template::new(self, node, folder).check(&text);
            checked.map_err(|fault| group.name.place.locate(fault))?;
        }
        group.command.iter().try_for_each(|command| self.check_command(node, command))
    }

    pub(crate) fn check_command(
        &self,
        node: NodeId,
        command: &crate::Command,
    ) -> Result<(), Fault> {
        let template = Template::new(self, node, Path::new("/"));
        let checked = command.arguments.iter().try_for_each(|word| template.check(word));
        checked.map_err(|fault| command.arguments.place.locate(fault))
    }
}

/// The quotation mark that is still open at the end of a piece of shell.
fn open_quote(line: &str) -> Option<char> {
    let mut open = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (open, character) {
            (None | Some('"'), '\\') => _ = characters.next(),
            (None, '"' | '\'') => open = Some(character),
            (Some(mark), _) if mark == character => open = None,
            _ => {}
        }
    }
    open
}
