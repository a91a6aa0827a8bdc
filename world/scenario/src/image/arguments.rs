//! Joins a command with an image's entry point, as Docker Compose does.

use std::path::{Path, PathBuf};

use emud_world::{Fault, NodeId};

use super::OWN_FOLDER;
use crate::command::Context;
use crate::template::Template;
use crate::{Command, Invocation, Scenario, Setting};

/// What an image does unless the scenario says otherwise.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Defaults {
    /// What the command is handed to.
    pub entrypoint: Vec<String>,
    /// The command.
    pub command: Vec<String>,
    /// The full path of the working directory.
    pub directory: PathBuf,
    /// Whether it has `/bin/sh`.
    pub has_shell: bool,
}

pub(super) fn entrypoint(written: &Setting) -> Result<Vec<String>, Fault> {
    let words = match written.text() {
        Some(line) => split(line).map_err(|mark| {
            let fault =
                written.fault(format!("no shell reads an entry point, so `{mark}` has no meaning"));
            fault.help("write `[sh, -c, \"…\"]`")
        })?,
        None => written.decode::<Vec<String>>()?,
    };
    match words.iter().any(|word| word.contains('\0')) {
        true => Err(written.fault("the entry point holds a zero byte")),
        // Docker's way to say that there is none.
        false if words == [""] => Ok(Vec::new()),
        false => Ok(words),
    }
}

impl Scenario {
    /// A command as a node runs it in an image that has these `defaults`.
    pub fn invocation_in_image(
        &self,
        node: NodeId,
        command: &Command,
        defaults: &Defaults,
    ) -> Result<Invocation, Fault> {
        let folder = Path::new(OWN_FOLDER);
        let template = Template::new(self, node, folder);
        let fill = |words: &[String]| Vec::from_iter(words.iter().map(|word| template.fill(word)));
        let is_own = command.context == Context::Entrypoint;
        let replaced = self.group_of(node).image.as_ref().and_then(|it| it.entrypoint.as_deref());
        let mut arguments = match replaced {
            _ if !is_own => Vec::new(),
            Some(replaced) => fill(replaced),
            None => defaults.entrypoint.clone(),
        };
        match &command.arguments[..] {
            // The image's command was meant for the image's entry point.
            [] if replaced.is_some() => {}
            [] => arguments.extend_from_slice(&defaults.command),
            [.., line] if command.is_line && !(arguments.is_empty() && defaults.has_shell) => {
                let words = split(line).map_err(|mark| needs_shell(command, mark, &arguments))?;
                arguments.extend(fill(&words));
            }
            _ => arguments.extend(self.invocation(node, folder, command).arguments),
        }
        if arguments.is_empty() {
            let fault =
                command.arguments.fault("there is nothing to run: the image names no program");
            return Err(fault.help("give the node a `command`"));
        }
        let directory = match (&command.directory, command.context) {
            (None, _) => folder.into(),
            (Some(_), Context::Host) => defaults.directory.clone(),
            (Some(directory), _) => defaults.directory.join(directory).components().collect(),
        };
        Ok(Invocation { arguments, directory })
    }
}

fn needs_shell(command: &Command, mark: char, entrypoint: &[String]) -> Fault {
    let (reason, help) = match entrypoint.first() {
        Some(program) => (
            format!("this line is handed to the entry point `{program}`"),
            "add `entrypoint: []` to have a shell read it, or write a list of arguments",
        ),
        None => ("the image has no `/bin/sh`".into(), "write a list of arguments"),
    };
    command.arguments.fault(format!("`{mark}` needs a shell, and {reason}")).help(help)
}

/// Splits a line into words by a shell's quoting. Fails with any mark that needs the shell itself.
fn split(line: &str) -> Result<Vec<String>, char> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (None, '\\') if characters.next_if_eq(&'\n').is_some() => {}
            (None, '\\') => word.get_or_insert_default().push(characters.next().ok_or('\\')?),
            (Some('"'), '\\') => {
                let escaped = characters.next_if(|next| "\"\\$`".contains(*next));
                word.get_or_insert_default().push(escaped.unwrap_or('\\'));
            }
            (None, ';' | '&' | '|' | '<' | '>' | '(' | ')') | (None | Some('"'), '$' | '`') => {
                return Err(character);
            }
            (None, '"' | '\'') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (None, ' ' | '\t' | '\n') => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    quote.map_or(Ok(words), Err)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_split_as_a_shell_would_split_it_unless_it_needs_one() {
        let words = split(r#" a  'b; $c' "d \"e\" \n"f '' g\ h {name}"#).unwrap();
        assert_eq!(words, ["a", "b; $c", r#"d "e" \nf"#, "", "g h", "{name}"]);
        for (line, mark) in [("a && b", '&'), ("a \"$B\"", '$'), ("a >b", '>'), ("a 'b", '\'')] {
            assert_eq!(split(line), Err(mark));
        }
    }
}
