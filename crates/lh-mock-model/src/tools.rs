//! Maps a script's reply to the tools that the client offered.

use serde_json::{Value, json};

use crate::reply::Part;
use crate::wire::Block;
use crate::{Request, Tool};

/// The tool through which Claude Code takes a schema answer.
pub(crate) const SCHEMA_TOOL: &str = "StructuredOutput";

/// The block that says `part` to this client. `id` names it if it is a tool call.
pub(crate) fn resolve(part: Part, request: &Request, id: String) -> Block {
    let (name, arguments) = match part {
        Part::Thinking(text) => return Block::Thinking(text),
        Part::Text(text) => return Block::Text(text),
        Part::Answer(value) if awaits_answer(request) => (SCHEMA_TOOL.into(), with_nulls(value, request)),
        Part::Answer(value) => return Block::Text(with_nulls(value, request).to_string()),
        Part::Shell(command) => shell(request, &command),
        Part::Write { path, content } => write(request, &path, &content),
        Part::Tool { name, arguments } => (offered_name(request, name), arguments),
    };
    let namespace = request.tool(&name).and_then(|tool| tool.namespace.clone());
    Block::Call { id, name, namespace, arguments }
}

/// A script need not spell out the fields that the schema requires, and lets be null.
fn with_nulls(mut answer: Value, request: &Request) -> Value {
    let Some((schema, fields)) = request.schema.as_ref().zip(answer.as_object_mut()) else { return answer };
    for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if schema["properties"][name]["type"].as_array().is_some_and(|types| types.contains(&"null".into())) {
            fields.entry(name).or_insert(Value::Null);
        }
    }
    answer
}

/// A client may ask again straight after it has accepted the answer, and then needs text to stop.
fn awaits_answer(request: &Request) -> bool {
    let accepted = request.calls.last().is_some_and(|call| call.name == SCHEMA_TOOL && !call.failed);
    let continued = request.body["messages"]
        .as_array()
        .and_then(|messages| messages.last()?["content"].as_array()?.last())
        .is_none_or(|block| block["type"] != "tool_result");
    request.tool(SCHEMA_TOOL).is_some() && (!accepted || continued)
}

fn offered_name(request: &Request, name: String) -> String {
    let suffix = format!("_{name}");
    let prefixed = || request.tools.iter().find(|tool| tool.name.ends_with(&suffix));
    request.tool(&name).or_else(prefixed).map_or(name, |tool| tool.name.clone())
}

fn shell(request: &Request, command: &str) -> (String, Value) {
    if request.tool("exec_command").is_some() {
        return ("exec_command".into(), json!({"cmd": command}));
    }
    if request.tool("exec").is_some() {
        return through_script("exec_command", &json!({"cmd": command}));
    }
    let Some(tool) = first_of(request, &["Bash", "bash", "shell", "shell_command", "run_shell_command"]) else {
        panic!("the script runs `{command}`, but no shell is among {:?}", names(request));
    };
    let mut arguments = json!({"command": command});
    if takes(tool, "description") {
        arguments["description"] = "Run the scripted command".into();
    }
    (tool.name.clone(), arguments)
}

fn write(request: &Request, path: &str, content: &str) -> (String, Value) {
    if let Some(tool) = first_of(request, &["Write", "write", "write_file"]) {
        let key = ["path", "filePath"].into_iter().find(|key| takes(tool, key));
        return (tool.name.clone(), json!({key.unwrap_or("file_path"): path, "content": content}));
    }
    let added: String = content.lines().map(|line| format!("+{line}\n")).collect();
    let patch = json!(format!("*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"));
    match request.tool("apply_patch") {
        Some(tool) if takes(tool, "patchText") => (tool.name.clone(), json!({"patchText": patch})),
        Some(tool) => (tool.name.clone(), patch),
        None if request.tool("exec").is_some() => through_script("apply_patch", &patch),
        None => shell(request, &format!("printf %s {} > {}", quoted(content), quoted(path))),
    }
}

/// Newer Codex models reach their tools through one that runs JavaScript.
fn through_script(tool: &str, argument: &Value) -> (String, Value) {
    ("exec".into(), format!("text(await tools.{tool}({argument}))").into())
}

fn first_of<'a>(request: &'a Request, names: &[&str]) -> Option<&'a Tool> {
    names.iter().find_map(|name| request.tool(name))
}

fn names(request: &Request) -> Vec<&str> {
    request.tools.iter().map(|tool| tool.name.as_str()).collect()
}

fn takes(tool: &Tool, parameter: &str) -> bool {
    tool.parameters["properties"].get(parameter).is_some()
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
