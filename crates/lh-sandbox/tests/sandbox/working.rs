//! Executors work in a checkout that behaves like the workspace, and leave that alone.

use lh_core::Cancel;
use lh_sandbox::{CheckoutSettings, Confine, Level, WorkingCheckout};

use crate::checkout::{GIT, PICTURE, classify, output};
use crate::rig::{Site, frozen, run, working};

/// Each level, and namespaces again with no overlay.
pub(crate) const KINDS: [(Level, bool); 4] =
    [(Level::Full, true), (Level::Full, false), (Level::Rules, true), (Level::None, true)];

fn sites() -> [Site; 4] {
    KINDS.map(|(level, overlay)| {
        let mut site = Site::new().level(level);
        (site.settings.overlay, site.settings.classify) = (overlay, classify);
        site
    })
}

/// It lies among the records.
pub(crate) fn open(site: &Site) -> WorkingCheckout {
    let mut settings = CheckoutSettings::new(site.path("../runs/r/lane"));
    let temp = site.path("../runs/r/temp");
    settings.env.extend([("PORT".into(), "4001".into()), ("TMPDIR".into(), temp.as_str().into())]);
    site.sandbox().working_checkout(settings).unwrap()
}

pub(crate) fn filled(site: &Site) -> WorkingCheckout {
    let checkout = open(site);
    checkout.refresh(&Cancel::default()).unwrap();
    checkout
}

#[tokio::test]
async fn executors_write_the_checkout_by_any_path_and_frozen_launches_see_it() {
    for site in sites() {
        let (file, root) = (site.path("file"), &site.settings.root);
        site.write(".env", &format!("DATABASE='{file}'"));
        site.arrange(&format!("printf 0 > file; ln -s '{file}' link"));
        let (before, checkout) = (site.arrange(PICTURE), filled(&site));
        let (sandbox, own) = (checkout.sandbox(), checkout.files().join("file"));

        let script = format!(
            r#". ./.env; read -r told; printf 1 >> '{file}'; printf 2 >> '{own}'; printf 3 >> "$told"; printf 4 >> link
            printf 5 >> "$DATABASE"; printf $PORT > "$TMPDIR/port"; pwd -P"#
        );
        let ran = run(sandbox, working(&script).stdin(format!("{file}\n"))).await.ok();
        let is_mounted = sandbox.isolation().confine == Confine::MountNamespace;
        assert_eq!(ran.stdout.trim_end(), if is_mounted { root.as_path() } else { checkout.files() });
        assert_eq!(sandbox.paths_for_user(ran.stdout.trim_end()), root.as_str());
        assert_eq!((&*std::fs::read_to_string(&own).unwrap(), &*site.read("../runs/r/temp/port")), ("012345", "4001"));
        assert_eq!(sandbox.own_path(file.clone().into()), own);

        let ran = run(sandbox, frozen(&format!("printf 6 >> '{file}'; cat file"))).await.ok();
        assert_eq!(std::fs::read(ran.view.resolve("file").unwrap()).unwrap(), b"0123456");
        assert_eq!((ran.touched().await, &*ran.stdout), (vec!["file".into()], "0123456"));
        assert_eq!(output(sandbox, frozen("cat link")).await, "012345");

        let rewritten = Vec::from_iter(checkout.rewritten().unwrap().iter().map(ToString::to_string));
        assert_eq!(rewritten.join(" "), if is_mounted { "" } else { ".env link" });
        assert_eq!(site.arrange(PICTURE), before);
    }
}

#[tokio::test]
async fn work_stays_until_a_refresh_and_commits_stay_out_of_the_users_repository() {
    for site in sites() {
        site.arrange(&format!("{GIT}; git init -q; echo 1 | tee a b; git add a b; git commit -qm first"));
        assert!(!open(&site).is_filled());
        let script = format!("{GIT}; echo 2 > a; rm b; git commit -qam second; touch new");
        run(filled(&site).sandbox(), working(&script)).await.ok();
        site.write("c", "mine");

        let (checkout, look) = (open(&site), "git log --format=%s; ls; cat a");
        assert!(checkout.is_filled());
        assert_eq!(output(checkout.sandbox(), frozen(look)).await, "second\nfirst\na\nnew\n2\n");
        for _ in 0..2 {
            checkout.refresh(&Cancel::default()).unwrap();
            assert_eq!(output(checkout.sandbox(), frozen(look)).await, "first\na\nb\nc\n1\n");
            run(checkout.sandbox(), working(&script)).await.ok();
        }
        checkout.remove().unwrap();
        assert_eq!(site.arrange(&format!("test ! -e ../runs/r/lane; {look}")), "first\na\nb\nc\n1\n");
    }
}

/// Under Landlock in a temp folder, and with no confinement, a link would lead a write to the user's file.
#[tokio::test]
async fn large_dependencies_are_shared_only_where_they_cannot_be_written() {
    for site in sites() {
        site.arrange("mkdir -p node_modules/big; cd node_modules/big; touch $(seq 2000); echo mine > index.js");
        let checkout = filled(&site);
        let is_mounted = checkout.sandbox().isolation().confine == Confine::MountNamespace;
        assert_eq!(checkout.files().join("node_modules/big").is_symlink(), is_mounted);
        assert_eq!(output(checkout.sandbox(), frozen("cat node_modules/big/index.js")).await, "mine\n");
        run(checkout.sandbox(), working("echo theirs > node_modules/big/index.js")).await;
        run(checkout.sandbox(), working("rm -r node_modules; mkdir -p node_modules/big")).await.ok();
        assert_eq!(site.read("node_modules/big/index.js"), "mine\n");
    }
}

#[tokio::test]
async fn a_checkout_of_a_checkout_is_reached_by_the_users_path_too() {
    for site in sites() {
        site.write("file", "0");
        let outer = filled(&site);
        let inner = outer.sandbox().working_checkout(CheckoutSettings::new(site.base.join("inner"))).unwrap();
        inner.refresh(&Cancel::default()).unwrap();
        let files = [site.path("file"), outer.files().join("file"), inner.files().join("file")];
        let script = format!("printf 1 >> '{}'; printf 2 >> '{}'; printf 3 >> '{}'", files[0], files[1], files[2]);
        run(inner.sandbox(), working(&script)).await.ok();
        assert_eq!(output(inner.sandbox(), frozen(&format!("cat '{}'", files[0]))).await, "0123");
        assert_eq!(files.map(|file| std::fs::read_to_string(file).unwrap()), ["0", "0", "0123"]);
    }
}

#[tokio::test]
async fn work_follows_a_workspace_that_has_moved() {
    for mut site in sites() {
        run(filled(&site).sandbox(), working("echo precious > work")).await.ok();
        site.arrange("mv \"$PWD\" ../moved");
        (site.settings.root, site.settings.workdir) = (site.base.join("moved"), site.base.join("moved"));
        assert_eq!(output(open(&site).sandbox(), frozen("cat work")).await, "precious\n");
    }
}

#[test]
fn a_folder_that_cannot_serve_is_refused() {
    let site = Site::new().level(Level::None);
    for (folder, why) in [(site.base.join("a b"), "no space or punctuation"), (site.base.clone(), "holds it")] {
        let error = site.sandbox().working_checkout(CheckoutSettings::new(folder)).unwrap_err();
        assert!(error.to_string().contains(why), "{error}");
    }
}
