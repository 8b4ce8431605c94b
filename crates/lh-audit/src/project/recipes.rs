//! The targets and variables of make and just.

use lh_core::shell::is_in;

use super::folder::Folder;
use super::steps::{is_variable, plain_value};

/// A Makefile or a justfile.
pub(super) struct Recipes(String);

impl Recipes {
    pub(super) fn of(folder: &Folder<'_>, names: &str) -> Option<Self> {
        let text = names.split(' ').find_map(|name| folder.read(name))?;
        (!text.starts_with("# CMAKE generated")).then(|| Self(text.replace('\r', "").replace("\\\n", " ")))
    }

    /// Whether it hands variables to its recipes.
    pub(super) fn exports(&self) -> bool {
        self.0.lines().filter(|line| !line.starts_with(['\t', '#'])).any(|line| {
            let mut words = line.split([' ', ':', '?', '+', '=']).filter(|word| !word.is_empty());
            let exports = words.any(|word| word == "export") && words.next().map_or(!line.contains(':'), is_variable);
            exports || line.starts_with(".EXPORT_ALL_VARIABLES") || line.starts_with("set dotenv-")
        })
    }

    /// The variables that it exports to every recipe, or to one of these `targets`.
    pub(super) fn variables(&self, targets: &[String]) -> Vec<(String, String)> {
        let exported = |line: &str| {
            let (scope, setting) = line.split_once("export ")?;
            let is_ours = scope.is_empty() || targets.iter().any(|target| scope.trim() == format!("{target}:"));
            let name = setting.split([' ', ':', '?', '+', '=']).next().filter(|name| is_ours && is_variable(name))?;
            let named = || self.fill(&format!("$({name})"));
            let value = setting.split_once('=').map_or_else(named, |(_, value)| value.trim().to_owned());
            Some((name.to_owned(), plain_value(&value)))
        };
        self.0.lines().filter_map(exported).collect()
    }

    /// What `target` needs first, and its lines of shell.
    pub(super) fn rule(&self, target: &str) -> Option<(String, Vec<String>)> {
        let (mut found, mut is_inside) = (None::<(String, Vec<String>)>, false);
        for line in self.0.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
            if line.starts_with(['\t', ' ']) {
                let is_ignored = line.trim_start().trim_start_matches('@').starts_with('-');
                let sequel = if is_ignored { " || true" } else { "" };
                let command = || self.fill(line.trim_start().trim_start_matches(['@', '-', '+'])) + sequel;
                found.iter_mut().filter(|_| is_inside).for_each(|(_, lines)| lines.push(command()));
                continue;
            }
            let Some((targets, rest)) = line.split_once(':') else { continue };
            let (needs, inline) =
                rest.trim_start_matches(':').split_once(';').unwrap_or((rest.trim_start_matches(':'), ""));
            // A `=` after the first name is the default of a parameter of just.
            let mut names = targets.trim_start_matches('@').split_whitespace().take_while(|name| !name.contains('='));
            let is_variable = needs.starts_with('=') || targets.split_whitespace().any(|word| is_in("= ?= +=", word));
            is_inside = !is_variable && names.any(|name| name == target);
            if is_inside {
                let (all_needs, lines) = found.get_or_insert_default();
                *all_needs += &format!(" {}", self.fill(needs.split('#').next().unwrap_or_default()));
                lines.push(self.fill(inline));
            }
        }
        found
    }

    /// `text` with the values of plain variables filled in, two levels deep.
    fn fill(&self, text: &str) -> String {
        const LONGEST: usize = 8 << 10;
        let mut text = text.replace("$(MAKE)", "make").replace("${MAKE}", "make").replace("$$", "$");
        let settings =
            self.0.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once('='));
        for (name, value) in settings.clone().chain(settings) {
            if text.len() > LONGEST || !text.contains(['$', '{']) {
                break;
            }
            let (name, value) = (name.trim_end_matches([' ', ':', '?']), value.trim().trim_matches('"'));
            for form in [format!("$({name})"), format!("${{{name}}}"), format!("{{{{{name}}}}}")] {
                text = text.replacen(&form, value, 4);
            }
        }
        // One that is unset is empty, and the shell would take it for a command.
        let mut pieces = text.split("$(");
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| text + piece.split_once(')').map_or(piece, |(_, rest)| rest))
    }
}
