//! Real tools in a working checkout that shares their dependencies.

use lh_core::Cancel;
use lh_sandbox::{CheckoutSettings, Level};

use crate::checkout::{PICTURE, check, classify, output};
use crate::rig::{Site, run, working};
use crate::toolchains::set;
use crate::users::{Ground, as_each_user};
use crate::working::{KINDS, filled};

/// Build tools refuse the punctuation of the usual name.
fn sites(ground: &Ground) -> impl Iterator<Item = Site> {
    KINDS.into_iter().filter(|(level, _)| *level != Level::None).map(|(level, overlay)| {
        let mut site = ground.site(level);
        site.write("../app/.gitignore", "");
        site.settings.root = site.path("../app");
        site.settings.workdir = site.settings.root.clone();
        (site.settings.overlay, site.settings.classify) = (overlay, classify);
        site
    })
}

#[tokio::test]
#[ignore = "needs namespaces and Landlock"]
async fn what_is_shared_cannot_be_written_and_the_records_stay_hidden() {
    as_each_user(async |ground| {
        for site in sites(&ground) {
            site.arrange("mkdir -p node_modules/big; truncate -s 300M data; cd node_modules/big; touch $(seq 2000)");
            site.write("wreck.sh", &format!("cd {}; touch new; rm .gitignore", site.settings.root));
            let (checkout, look) = (filled(&site), "ls -lA . node_modules/big");
            let before = site.arrange(look);
            assert_eq!(checkout.rewritten().unwrap(), ["data".into()]);
            let script = format!(
                "! echo > data; ! echo > node_modules/big/1; ! rm node_modules/big/2; sh wreck.sh || true
                test $(wc -c < data) = 314572800; test -z \"$(cat {}/runs/r/transcript)\"",
                site.base
            );
            run(checkout.sandbox(), working(&script)).await.ok();
            // The checkout of frozen launches shares in the same way.
            if !site.settings.overlay || site.settings.level == Level::Rules {
                output(&site.sandbox(), check("test -L data; test -e node_modules/big/1; ! rm node_modules/big/1"))
                    .await;
            }
            assert_eq!(site.arrange(look), before);
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces and Landlock"]
async fn a_whole_copy_cannot_read_the_real_work_by_a_fixed_path() {
    as_each_user(async |ground| {
        for uses_containers in [false, true] {
            for site in sites(&ground) {
                let root = &site.settings.root;
                site.write("look.sh", &format!("cat {root}/node_modules/a; cat {root}/file; git log --format=%s"));
                let git = crate::checkout::GIT;
                site.arrange(&format!(
                    "mkdir node_modules; echo package > node_modules/a; echo real > file
                    {git}; git init -q; git add file; git commit -qm first"
                ));
                let mut settings = CheckoutSettings::new(site.base.join("own"));
                (settings.shares, settings.uses_containers) = (false, uses_containers);
                let checkout = site.sandbox().working_checkout(settings).unwrap();
                checkout.refresh(&Cancel::default()).unwrap();
                assert!(checkout.is_sealed());

                let is_mounted = site.settings.level == Level::Full && !uses_containers;
                let ran = run(checkout.sandbox(), working("echo own > file; pwd -P; sh look.sh")).await.ok();
                let (place, seen) = if is_mounted { (root.as_path(), "own\n") } else { (checkout.files(), "") };
                assert_eq!(ran.stdout, format!("{place}\npackage\n{seen}first\n"));
                assert_eq!(output(checkout.sandbox(), check("sh look.sh")).await, format!("package\n{seen}first\n"));
            }
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces, Landlock and /usr/bin/python3"]
async fn python_imports_the_checkout_from_any_environment() {
    as_each_user(async |ground| {
        for environment in [".venv", "../env"] {
            for mut site in sites(&ground) {
                site.write("src/shop.py", "from big import RATE\nPRICE = 1 * RATE");
                site.arrange(&format!(
                    "python3 -m venv --without-pip {environment}; cd {environment}; cd lib/*/site-packages
                    echo {}/src > _shop.pth; mkdir big; cd big; touch $(seq 2000); echo RATE = 10 > __init__.py",
                    site.settings.root
                ));
                let path = format!("{}:/usr/bin:/bin", site.path(environment).join("bin"));
                set(&mut site, "PATH", path);
                let (checkout, price) = (filled(&site), "python -c 'import shop; print(shop.PRICE)'");
                let ran = run(checkout.sandbox(), working(&format!("sed -i s/1/22/ src/shop.py; {price}"))).await.ok();
                assert_eq!([ran.stdout, output(checkout.sandbox(), check(price)).await], ["220\n"; 2]);
                assert_eq!(site.arrange(price), "10\n");
            }
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces, Landlock and /usr/bin/python3"]
async fn the_scripts_of_an_environment_start_however_long_their_path_gets() {
    as_each_user(async |ground| {
        for site in sites(&ground) {
            site.arrange(
                r#"python3 -m venv --without-pip .venv
                printf '#!%s\nimport sys; print(sys.prefix != sys.base_prefix, *sys.argv[1:])' "$PWD/.venv/bin/python" > .venv/bin/tool
                chmod +x .venv/bin/tool"#,
            );
            let settings = CheckoutSettings::new(site.base.join("long".repeat(50)));
            let (checkout, script) = (site.sandbox().working_checkout(settings).unwrap(), ".venv/bin/tool 'a  b'");
            checkout.refresh(&Cancel::default()).unwrap();
            let ran = run(checkout.sandbox(), working(script)).await.ok();
            assert_eq!([ran.stdout, output(checkout.sandbox(), check(script)).await], ["True a  b\n"; 2]);
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces, Landlock and cargo"]
async fn cargo_compiles_no_dependency_again_and_never_mixes_up_the_two_builds() {
    as_each_user(async |ground| {
        for target in ["target", "../tmp/target"] {
            for mut site in sites(&ground) {
                set(&mut site, "PATH", format!("{}/bin:/usr/bin:/bin", ground.toolchain()));
                let target = site.path(target);
                set(&mut site, "CARGO_TARGET_DIR", target);
                let manifest = |name| format!("[package]\nname = '{name}'\nedition = '2024'\n[workspace]\n");
                site.write("../fetched/Cargo.toml", &manifest("fetched"));
                let build = r#"fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/n", "10").unwrap() }"#;
                site.write("../fetched/build.rs", build);
                site.write("../fetched/src/lib.rs", r#"pub const N: u8 = include!(concat!(env!("OUT_DIR"), "/n"));"#);
                let dependency = format!("[dependencies]\nfetched.git = 'file://{}'", site.path("../fetched"));
                site.write("Cargo.toml", &(manifest("small") + &dependency));
                site.write("src/main.rs", r#"fn main() { print!("{}", fetched::N + 1) }"#);
                let git = crate::checkout::GIT;
                site.arrange(&format!("{git}; (cd ../fetched; git init -q; git add .; git commit -qm a); cargo build"));

                let (checkout, script) = (filled(&site), "cargo run --offline 2>&1");
                let (sandbox, before) = (checkout.sandbox(), site.arrange(PICTURE));
                let planted = run(sandbox, working(&format!("sed -i s/1/2/ src/main.rs; {script}"))).await.ok().stdout;
                let checked = output(sandbox, check(script)).await;
                checkout.refresh(&Cancel::default()).unwrap();
                let refreshed = run(sandbox, working(script)).await.ok().stdout;
                assert_eq!(site.arrange(PICTURE), before);
                for (printed, end) in
                    [(planted, "12"), (checked, "12"), (refreshed, "11"), (site.arrange(script), "11")]
                {
                    assert!(printed.ends_with(end) && !printed.contains("Compiling fetched"), "{printed}");
                }
            }
        }
    })
    .await;
}
