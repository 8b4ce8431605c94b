//! Where windows lie, and batches of actions on them.

use serde_json::{Value, json};

use crate::canvas::Canvas;
use crate::rig::{Client, Rig, until};

async fn lies_at(client: &mut Client, title: &str, place: impl Fn([i64; 4]) -> bool) {
    let numbers = |window: Value| ["x", "y", "width", "height"].map(|key| window[key].as_i64().unwrap());
    until(title, async || place(numbers(client.window(title).await)).then_some(())).await;
}

#[tokio::test]
#[ignore = "needs Xvfb"]
async fn with_no_window_manager_a_window_is_kept_on_the_screen() {
    let rig = Rig::new().await;
    let (canvas, mut client) = (Canvas::on(&rig), Client::of(rig.server()));
    canvas.open("large", (40, 40), (1200, 900), 0xff);
    canvas.open("astray", (1200, -50), (300, 200), 0xff);
    lies_at(&mut client, "large", |place| place == [40, 0, 1200, 800]).await;
    lies_at(&mut client, "astray", |place| place == [980, 0, 300, 200]).await;
}

#[tokio::test]
#[ignore = "needs Xvfb"]
async fn with_no_window_manager_the_window_that_would_get_the_keys_is_listed_as_focused() {
    let rig = Rig::new().await;
    let (canvas, mut client) = (Canvas::on(&rig), Client::of(rig.server()));
    canvas.open("old", (0, 0), (300, 200), 0xff);
    client.call("focus_window", json!({"title": "old"})).await;
    canvas.open("new", (400, 0), (300, 200), 0xff);
    assert_eq!(client.window("new").await["focused"], true);
    assert_eq!(client.window("old").await["focused"], false);
}

#[tokio::test]
#[ignore = "needs Xvfb and openbox"]
async fn a_window_is_maximised_resized_and_moved_with_or_without_a_window_manager() {
    for has_manager in [false, true] {
        let rig = Rig::new().await;
        let (canvas, mut client) = (Canvas::on(&rig), Client::of(rig.server()));
        let _manager = if has_manager { Some(rig.manager().await) } else { None };
        canvas.open("sheet", (100, 100), (300, 200), 0xff);
        client.call("wait", json!({"until_open": "sheet"})).await;

        client.call("maximize_window", json!({})).await;
        lies_at(&mut client, "sheet", |[.., width, height]| width == 1280 && height > 750).await;
        client.call("resize_window", json!({"title": "sheet", "width": 400, "height": 300})).await;
        lies_at(&mut client, "sheet", |[.., width, height]| (width, height) == (400, 300)).await;
        client.call("move_window", json!({"x": 500, "y": 200})).await;
        lies_at(&mut client, "sheet", |place| place == [500, 200, 400, 300]).await;
    }
}

#[tokio::test]
#[ignore = "needs Xvfb"]
async fn a_batch_stops_at_a_fault_and_ends_in_a_picture_and_a_wrong_one_does_nothing() {
    let rig = Rig::new().await;
    let (canvas, mut client) = (Canvas::on(&rig), Client::of(rig.server()));
    canvas.open("canvas", (0, 0), (600, 400), 0xff);
    let click = |x| json!({"tool": "click", "x": x, "y": 1});
    let refusal = client.refused("batch", json!({"actions": [click(1), {"tool": "tap"}]})).await;
    assert!(refusal.contains("action 2 is wrong") && canvas.input().is_empty(), "{refusal}");

    let stays = json!({"tool": "wait", "until_closed": "canvas", "seconds": 0.1});
    let answer = client.content("batch", json!({"actions": [click(2), stays, click(3)]}), true).await;
    assert_eq!(canvas.input(), ["down 1 2,1", "up 1 2,1"]);
    let text = answer[1]["text"].as_str().unwrap();
    assert!(text.starts_with("1. Clicked at (2, 1).\nStopped at action 2: \"canvas\" is still open"), "{text}");
    assert_eq!(answer[0]["type"], "image");

    let actions = json!({"actions": [{"tool": "move_window", "x": 600, "y": 400}]});
    assert_eq!(client.picture("batch", actions).await.colour(1199, 799), 0xff);
}
