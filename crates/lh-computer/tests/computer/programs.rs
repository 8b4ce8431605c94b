//! Starting real programs, reading their windows, and the clipboard.

use serde_json::json;

use crate::rig::{Client, Rig, until};

async fn reading(client: &mut Client, title: &str, text: &str) -> String {
    client.window(title).await;
    let read = async || {
        let answer = client.answer("read_window", json!({"title": title})).await;
        answer["content"][0]["text"].as_str().filter(|page| page.contains(text)).map(String::from)
    };
    until(text, read).await
}

#[tokio::test]
#[ignore = "needs Xvfb"]
async fn a_program_that_fails_gives_its_error_output() {
    let rig = Rig::new().await;
    let mut client = Client::of(rig.launching(&rig));
    let refusal = client.refused("launch", json!({"command": "sh -c 'echo no licence >&2; exit 3'"})).await;
    assert_eq!(refusal, "\"sh\" ended (exit 3)\nIts output: \"no licence\"");
    assert!(client.refused("launch", json!({"command": "no-such-program"})).await.contains("not found on PATH"));
    assert!(Client::of(rig.server()).refused("launch", json!({"command": "sh"})).await.contains("there is no tool"));
}

#[tokio::test]
#[ignore = "needs Xvfb and xev"]
async fn a_program_that_opens_a_window_gives_only_the_ends_of_its_output() {
    let rig = Rig::new().await;
    let mut client = Client::of(rig.launching(&rig));
    let command = "sh -c 'seq 2000; exec xev >/dev/null'";
    let said = client.call("launch", json!({"command": command})).await;
    assert!(said.starts_with("It opened \"Event Tester\".\nIts output: \"1\\n2"), "{said}");
    assert!(said.ends_with("2000\"") && said.len() < 1_000, "{said}");
}

#[tokio::test]
#[ignore = "needs Xvfb, at-spi2-core, LibreOffice and Chromium"]
async fn a_program_that_the_user_has_open_gets_a_second_copy_whose_window_can_be_read() {
    let programs = [
        ("soffice", &["--calc"][..], "mine.csv", "private.csv", "Apples", "table cell \"A1\" = \"Apples\""),
        (
            "chromium",
            &["--no-sandbox", "--no-first-run", "--disable-gpu", "--disable-background-networking"],
            "mine.html",
            "private.html",
            "<button>Pay now</button>",
            "button \"Pay now\"",
        ),
    ];
    for (program, flags, mine, private, content, read) in programs {
        let (user, rig) = (Rig::new().await, Rig::new().await);
        std::fs::write(user.folder.path().join(mine), content).unwrap();
        std::fs::write(rig.folder.path().join(private), content).unwrap();
        let (mut users_screen, mut client) = (Client::of(user.server()), Client::of(rig.launching(&user)));
        let flags = [flags, &["--infilter=CSV:44,34,76"][..usize::from(program == "soffice")]].concat();
        let _users_copy = user.start(program, &[&flags[..], &[mine]].concat());
        users_screen.window(mine).await;

        client.call("launch", json!({"command": ([&[program], &flags[..], &[private]].concat())})).await;
        reading(&mut client, private, read).await;
        assert!(!users_screen.call("list_windows", json!({})).await.contains(private));
    }
}

#[tokio::test]
#[ignore = "needs Xvfb, at-spi2-core and mousepad"]
async fn text_goes_through_the_clipboard_both_ways() {
    let rig = Rig::new().await;
    let mut client = Client::of(rig.launching(&rig));
    assert_eq!(client.call("read_clipboard", json!({})).await, "The clipboard holds no text.");
    client.call("launch", json!({"command": "mousepad --disable-server"})).await;
    client.window("Mousepad").await;
    let actions = json!([{"tool": "write_clipboard", "text": "合计\t42"}, {"tool": "key", "key": "ctrl+v"}]);
    client.call("batch", json!({"actions": actions})).await;
    reading(&mut client, "Mousepad", r#"= "合计\t42""#).await;

    let actions = json!([{"tool": "type", "text": " 元"}, {"tool": "key", "key": "ctrl+a ctrl+c"}]);
    client.call("batch", json!({"actions": actions})).await;
    until("the copy", async || (client.call("read_clipboard", json!({})).await == r#""合计\t42 元""#).then_some(()))
        .await;
}
