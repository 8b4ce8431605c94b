//! A virtual screen, programs on it, and an MCP client.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use camino::Utf8Path;
use lh_computer::{Launcher, Profile, Server, VirtualScreen};
use lh_core::agent::Access;
use lh_sandbox::{Level, Sandbox, Settings};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};

const DEADLINE: Duration = Duration::from_secs(120);

pub(crate) struct Rig {
    pub(crate) screen: VirtualScreen,
    pub(crate) folder: TempDir,
}

pub(crate) fn utf8(folder: &TempDir) -> &Utf8Path {
    folder.path().try_into().unwrap()
}

pub(crate) fn sandbox(folder: &TempDir, path: &str) -> Sandbox {
    let mut settings = Settings::new(utf8(folder), utf8(folder).join("scratch"), [("PATH", path)]);
    settings.level = Level::None;
    Sandbox::new(settings).unwrap()
}

pub(crate) async fn until<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(began.elapsed() < DEADLINE, "timed out waiting for {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

impl Rig {
    pub(crate) async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let sandbox = sandbox(&folder, &std::env::var("PATH").unwrap());
        Self { screen: VirtualScreen::start(&sandbox, utf8(&folder)).await.unwrap(), folder }
    }

    pub(crate) fn server(&self) -> Server {
        Server::new(self.screen.display().clone())
    }

    /// A server that starts programs on this screen, for a user whose home folder is that of `user`.
    pub(crate) fn launching(&self, user: &Rig) -> Server {
        let path = std::env::var("PATH").unwrap();
        let own = [("PATH", path), ("HOME", utf8(&user.folder).to_string()), ("LANG", "C.UTF-8".into())];
        let env = self.screen.env().into_iter().filter_map(|(name, value)| Some((name, value?))).chain(own);
        let mut settings = Settings::new(utf8(&self.folder), utf8(&self.folder).join("scratch"), env);
        settings.level = Level::None;
        let profile = Profile::new(utf8(&self.folder).join("profile")).unwrap();
        self.server().launcher(Launcher::new(Sandbox::new(settings).unwrap(), Access::working(), profile))
    }

    pub(crate) fn var(&self, name: &str) -> String {
        self.screen.env().into_iter().find(|(known, _)| *known == name).unwrap().1.unwrap()
    }

    pub(crate) fn socket(&self) -> String {
        format!("/tmp/.X11-unix/X{}", &self.var("DISPLAY")[1..])
    }

    /// Starts a window manager, and waits until it is in charge.
    pub(crate) async fn manager(&self) -> Program {
        let manager = self.start("openbox", &["--startup", "touch ready"]);
        until("the window manager", async || self.folder.path().join("ready").exists().then_some(())).await;
        manager
    }

    pub(crate) fn start(&self, program: &str, args: &[&str]) -> Program {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.folder).env_clear().env("PATH", std::env::var("PATH").unwrap());
        command.envs([("HOME", utf8(&self.folder).as_str()), ("LANG", "C.UTF-8"), ("GSETTINGS_BACKEND", "memory")]);
        command.envs(self.screen.env().into_iter().filter_map(|(name, value)| Some((name, value?))));
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Program(child.unwrap_or_else(|cause| panic!("cannot start {program}: {cause}")))
    }
}

/// It is killed when dropped.
pub(crate) struct Program(Child);

impl Program {
    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.0.id());
        assert!(Command::new("/bin/sh").args(["-c", &kill]).status().unwrap().success());
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

pub(crate) struct Client(BufReader<DuplexStream>);

impl Client {
    pub(crate) fn of(server: Server) -> Self {
        let (near, far) = tokio::io::duplex(1 << 16);
        let (input, output) = tokio::io::split(far);
        tokio::spawn(async move { server.serve(input, output).await });
        Self(BufReader::new(near))
    }

    pub(crate) async fn answer(&mut self, tool: &str, arguments: Value) -> Value {
        let params = json!({"name": tool, "arguments": arguments});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        self.0.write_all(format!("{request}\n").as_bytes()).await.unwrap();
        let mut line = String::new();
        self.0.read_line(&mut line).await.unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    }

    pub(crate) async fn content(&mut self, tool: &str, arguments: Value, is_error: bool) -> Vec<Value> {
        let result = self.answer(tool, arguments.clone()).await;
        let said = result["content"].as_array().and_then(|content| content.last());
        assert_eq!(result["isError"], is_error, "{tool} {arguments}: {said:?}");
        result["content"].as_array().unwrap().clone()
    }

    /// The text of a call that must succeed.
    pub(crate) async fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.content(tool, arguments, false).await.last().unwrap()["text"].as_str().unwrap().into()
    }

    /// The text of a call that must fail, and show nothing.
    pub(crate) async fn refused(&mut self, tool: &str, arguments: Value) -> String {
        let [only] = &self.content(tool, arguments, true).await[..] else { panic!("more than an error") };
        only["text"].as_str().unwrap().into()
    }

    pub(crate) async fn picture(&mut self, tool: &str, arguments: Value) -> Picture {
        let content = self.content(tool, arguments, false).await;
        Picture::new(BASE64_STANDARD.decode(content[0]["data"].as_str().unwrap()).unwrap())
    }

    pub(crate) async fn windows(&mut self) -> Vec<Value> {
        self.call("list_windows", json!({})).await.lines().flat_map(serde_json::from_str).collect()
    }

    /// Waits for a window with this in its title.
    pub(crate) async fn window(&mut self, title: &str) -> Value {
        let has_title = |window: &Value| window["title"].as_str().unwrap().contains(title);
        until(title, async || self.windows().await.into_iter().find(has_title)).await
    }
}

pub(crate) struct Picture {
    pub(crate) png: Vec<u8>,
    pub(crate) size: (u32, u32),
    rgb: Vec<u8>,
}

impl Picture {
    pub(crate) fn new(png: Vec<u8>) -> Self {
        let mut reader = png::Decoder::new(std::io::Cursor::new(png.clone())).read_info().unwrap();
        let mut rgb = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut rgb).unwrap();
        Self { png, size: (frame.width, frame.height), rgb }
    }

    pub(crate) fn colour(&self, x: u32, y: u32) -> u32 {
        let at = 3 * (y * self.size.0 + x) as usize;
        u32::from_be_bytes([0, self.rgb[at], self.rgb[at + 1], self.rgb[at + 2]])
    }
}
