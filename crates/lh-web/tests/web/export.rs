//! The page that needs no server.

use base64::Engine;
use lh_web::Host;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::scripts::MARKUP;
use crate::views::finished;

/// The text of an element, as a browser would find its end.
fn element<'a>(page: &'a str, opening: &str, closing: &str) -> &'a str {
    page.split_once(opening).unwrap().1.split_once(closing).unwrap().0
}

#[test]
fn an_export_holds_the_servers_answers_and_markup_cannot_leave_them() {
    let rig = finished();
    let id = "a".parse().unwrap();
    let page = lh_web::export(&id, rig.disk.open(&id).unwrap()).unwrap().page;
    let data = element(&page, r#"<script type="application/json" id="lh-export">"#, "</script");
    assert!(!data.contains('<') && !page.contains(MARKUP));

    let mut answers: Map<String, Value> = serde_json::from_str(data).unwrap();
    let meta = answers.remove("/api/meta").unwrap();
    assert_eq!(meta["capabilities"], json!({"create_run": false, "resume": false, "run_control": false}));
    assert_eq!(meta["home_run"], "a");
    for route in ["summary", "grid", "rounds/3", "rounds/1/diff", "episodes/1", "evidence/1"] {
        assert!(answers.contains_key(&format!("/api/runs/a/{route}")), "{route}");
    }
    assert_eq!(answers.remove("left_out"), Some(Value::Null));
    let web = rig.serve();
    assert_eq!(web.view("/api/runs/a/export")["page"], page);
    for (path, mut answer) in answers.clone() {
        if let Some(Value::String(holder)) = answer.as_object_mut().unwrap().remove("output_of") {
            answer["output"] = answers[&holder]["output"].clone();
        }
        assert_eq!(web.view(&path), answer, "{path}");
    }

    let policy = element(&page, r#"Content-Security-Policy" content=""#, "\"");
    for (kind, opening) in [("script", r#"<script type="module">"#), ("style", "<style>")] {
        let digest = Sha256::digest(element(&page, opening, &format!("</{kind}")));
        let hash = base64::engine::general_purpose::STANDARD.encode(digest);
        assert!(policy.contains(&format!("{kind}-src 'sha256-{hash}';")), "{policy}");
    }
    assert!(policy.starts_with("default-src 'none';") && !policy.contains("connect-src"));
}
