//! Puts `dispatcher.sh` in the place of `$compiler` or of its interpreter, and gives each action its orders.
//!
//! Orders are an input of the action that they are for. So an action whose calls go where they went
//! in an earlier trial is answered by the cache.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::calls::Call;
use super::good::{Form, Good};
use super::lab::Lab;
use crate::base::error::Result;
use crate::base::ids::ActionId;
use crate::base::quote::quote;
use crate::base::tree::{Entry, Tree};
use crate::build::stage::Stage;
use crate::exec::action::{Action, Area};

/// The dispatcher's folder, in `$prev` and in `$out`.
pub const FOLDER: &str = ".bisect";
/// What the dispatcher calls a call that it was not asked to tell from others.
const ONLY_CALL: &str = "only";

/// Who takes which call. A number past the last call stands for the calls that are not known.
#[derive(Clone, Copy, Default)]
pub struct Mix<'a> {
    pub calls: &'a [Call],
    /// The calls that go to the bad compiler, in ascending order.
    pub bad: &'a [usize],
    pub patch: Option<&'a Patch>,
    pub recorded: Option<usize>,
    /// Whether each call leaves a note of itself.
    pub notes: bool,
}

/// A call that the good compiler takes, after which some of its outputs are replaced.
pub struct Patch {
    pub call: usize,
    /// Named as in a record; with nothing, to remove one.
    pub outputs: Vec<(String, Option<Entry>)>,
}

pub struct Dispatcher<'a> {
    lab: &'a Lab<'a>,
    /// The bad stage, with the dispatcher as its compiler.
    pub stage: Stage,
    program: String,
    /// The dispatcher, if it stands in for the interpreter instead.
    as_interpreter: Option<Entry>,
    /// What every action that can run it needs of the two compilers.
    programs: Tree,
    /// The good stage, if there is one.
    good_files: Tree,
    preamble: String,
    stored: Mutex<HashMap<String, Entry>>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(lab: &'a Lab<'a>, bad: &Stage, good: &Good) -> Result<Dispatcher<'a>> {
        let program = bad.files.resolve(&bad.compiler).unwrap_or_default().1;
        // It stays in its folder, from which it may find its libraries.
        let moved = format!("{program}.bisect-bad");
        let (mut programs, mut good_files) = (Tree::default(), Tree::default());
        programs.extend(bad.files.get(&program).map(|entry| (&moved, entry)));
        let (good_program, digest) = match &good.form {
            Form::Program(path, digest) => (path.to_string_lossy().into_owned(), *digest),
            Form::Stage(stage) => {
                good_files = stage.files.clone();
                let (links, program) = good_files.resolve(&stage.compiler).unwrap_or_default();
                let paths = links.iter().chain([&program]);
                for (path, entry) in paths.flat_map(|path| good_files.under(path)) {
                    programs.insert(in_good_folder(path), entry.clone());
                }
                (stage.compiler.clone(), stage.digest)
            }
        };
        let mut stage = bad.clone();
        let script = lab.put(include_bytes!("dispatcher.sh"), true)?;
        let is_interpreted = lab.builder.project.manifest.interpreter.is_some();
        if !is_interpreted {
            stage.files.insert(program.clone(), script.clone());
        }
        let (moved, good_program) = (quote(&moved), quote(&good_program));
        Ok(Dispatcher {
            lab,
            stage,
            program,
            as_interpreter: is_interpreted.then_some(script),
            programs,
            good_files,
            preamble: format!("_bad_program={moved}\n_good_program={good_program} # {digest}\n"),
            stored: Mutex::default(),
        })
    }

    /// Adds what the dispatcher needs to the inputs of an action that can run it.
    pub fn equip(&self, action: &mut Action, mix: Mix) -> Result<()> {
        if action.input_at(Area::Prev, &self.program).is_none() {
            return Ok(());
        }
        let id = action.id();
        // What the step's `inputs` hide of the bad stage, the good compiler can do without too.
        let is_hidden = |path: &str| {
            self.stage.files.get(path).is_some() && action.input_at(Area::Prev, path).is_none()
        };
        let seen = self.good_files.iter().filter(|(path, _)| !is_hidden(path));
        let seen: Tree = seen
            .map(|(path, entry)| (in_good_folder(path), entry.clone()))
            .collect();
        let mut orders = self.preamble.clone() + &self.orders(&id, mix);
        if let Some(script) = &self.as_interpreter {
            orders += &replace_interpreter(action, script);
        }
        let inputs = action.own_inputs.of_mut(Area::Prev);
        inputs.extend(self.programs.iter().chain(seen.iter()));
        let patch = mix.patch.filter(|patch| mix.calls[patch.call].action == id);
        for (path, entry) in patch.iter().flat_map(|patch| &patch.outputs) {
            match entry {
                Some(entry) => inputs.insert(format!("{FOLDER}/patch/{path}"), entry.clone()),
                None => {
                    let path = path.trim_start_matches("files/");
                    orders += &format!("_removed+=({})\n", quote(path));
                }
            }
        }
        inputs.insert(format!("{FOLDER}/orders"), self.store(orders)?);
        Ok(())
    }

    fn orders(&self, action: &ActionId, mix: Mix) -> String {
        let side = |call: usize| match mix.bad.binary_search(&call) {
            _ if mix.patch.is_some_and(|patch| patch.call == call) => "patched",
            Ok(_) => "bad",
            Err(_) => "good",
        };
        let own: Vec<usize> = (0..mix.calls.len())
            .filter(|call| mix.calls[*call].action == *action)
            .collect();
        // An action with one call is that call, whatever its arguments are this time.
        let (others, listed) = match own[..] {
            [only] => (side(only), &[][..]),
            _ => (side(mix.calls.len()), &own[..]),
        };
        let mut orders = format!("_others={others}\n");
        for &call in listed.iter().filter(|call| side(**call) != others) {
            orders += &format!("_sides[{}]={}\n", quote(&mix.calls[call].key), side(call));
        }
        let recorded = match mix.recorded {
            Some(_) if listed.is_empty() => ONLY_CALL,
            Some(call) => &mix.calls[call].key,
            None => "",
        };
        let notes = match mix.notes {
            true => notes_folder(action),
            false => String::new(),
        };
        let tell_apart = u8::from(mix.notes || !listed.is_empty());
        let recorded = quote(recorded);
        orders + &format!("_recorded={recorded}\n_notes={notes}\n_tell_apart={tell_apart}\n")
    }

    fn store(&self, orders: String) -> Result<Entry> {
        let mut stored = self.stored.lock().unwrap();
        if let Some(entry) = stored.get(&orders) {
            return Ok(entry.clone());
        }
        let entry = self.lab.put(orders.as_bytes(), false)?;
        stored.insert(orders, entry.clone());
        Ok(entry)
    }
}

/// Has `$interpreter`, and its name on `PATH`, lead to `dispatcher`. Gives the order that names the real one.
fn replace_interpreter(action: &mut Action, dispatcher: &Entry) -> String {
    let command = Arc::make_mut(&mut action.command);
    let names = command
        .compiler
        .iter()
        .flat_map(|compiler| &compiler.interpreter);
    // The dispatcher itself needs the real bash.
    let names = names.map(String::as_str).filter(|name| *name != "bash");
    for name in names.chain(["interpreter"]) {
        let inputs = action.own_inputs.of_mut(Area::Prev);
        inputs.insert(format!("{FOLDER}/bin/{name}"), dispatcher.clone());
    }
    let value = command
        .variables
        .get("interpreter")
        .map_or("", String::as_str);
    let (program, arguments) = value.split_at(value.find(' ').unwrap_or(value.len()));
    command.script = format!(
        "PATH=$prev/{FOLDER}/bin:$PATH interpreter=$prev/{FOLDER}/bin/interpreter{}; {}",
        quote(arguments),
        command.script
    );
    format!("_interpreter={}\n", quote(program))
}

fn in_good_folder(path: &str) -> String {
    format!("{FOLDER}/good/{path}")
}

/// Where in `$out/.bisect` the calls of `action` leave their notes.
pub fn notes_folder(action: &ActionId) -> String {
    action.slug("calls")
}
