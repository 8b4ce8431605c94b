//! Real tools in a checkout, at the levels that close the workspace itself.

use lh_sandbox::Level;

use crate::checkout::{check, output, without_overlay};
use crate::rig::{Site, frozen, run, working};
use crate::toolchains::set;
use crate::users::{Ground, as_each_user};

/// At the workspace's own path, and at another. Build tools refuse the punctuation of the usual name.
fn sites(ground: &Ground) -> [Site; 2] {
    [Level::Full, Level::Rules].map(|level| {
        let mut site = ground.site(level);
        site.write("../app/.gitignore", "");
        site.settings.root = site.path("../app");
        site.settings.workdir = site.settings.root.clone();
        without_overlay(site)
    })
}

#[tokio::test]
#[ignore = "needs namespaces and Landlock"]
async fn a_fixed_path_does_not_reach_the_workspace() {
    as_each_user(async |ground| {
        for mut site in sites(&ground) {
            site.write(".env", "mine");
            site.write("data/huge", &"x".repeat(1 << 20));
            site.settings.largest_checkout = 1 << 19;
            site.write("wreck.sh", &format!("cd {}; echo > data/huge; rm .env; touch new", site.settings.root));
            run(&site.sandbox(), frozen("! echo > data/huge; sh wreck.sh")).await;
            assert_eq!((&*site.read(".env"), site.read("data/huge").len()), ("mine", 1 << 20));
            assert!(!site.path("new").exists());
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces, Landlock and cargo"]
async fn cargo_builds_in_the_checkout_exactly_what_changed() {
    as_each_user(async |ground| {
        for mut site in sites(&ground) {
            set(&mut site, "PATH", format!("{}/bin:/usr/bin:/bin", ground.toolchain()));
            site.write("Cargo.toml", "[package]\nname = 'small'\nedition = '2024'\n[workspace]\n");
            let main = r#"fn main() { std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/log"), "").unwrap(); print!("1") }"#;
            site.write("src/main.rs", main);
            let (sandbox, script) = (site.sandbox(), "cargo run --offline 2>&1");
            run(&sandbox, working(script)).await.ok();
            output(&sandbox, check("test -x target/debug/small")).await;
            let built = async || {
                let printed = output(&sandbox, check(script)).await;
                (printed.contains("Compiling"), printed.chars().last().unwrap())
            };
            assert_eq!([built().await, built().await], [(true, '1'), (false, '1')]);

            let mutated = output(&sandbox, frozen(&format!("sed -i s/1/9/ src/main.rs; {script}"))).await;
            assert!(mutated.ends_with('9'));
            assert_eq!([built().await, built().await], [(true, '1'), (false, '1')]);
            site.write("src/main.rs", &main.replace('1', "2"));
            assert_eq!(built().await, (true, '2'));
        }
    })
    .await;
}

#[tokio::test]
#[ignore = "needs namespaces, Landlock and /usr/bin/python3"]
async fn an_editable_install_leads_to_the_checkout_from_any_environment() {
    as_each_user(async |ground| {
        for (site, environment) in [".venv", "../env"].into_iter().flat_map(|name| sites(&ground).map(|it| (it, name))) {
            site.write("src/shop.py", "PRICE = 1");
            site.arrange(&format!(
                "python3 -m venv --without-pip {environment}; cd {environment}; packages=$(echo lib/*/site-packages)
                echo {root}/src > $packages/_shop.pth
                printf '#!%s/bin/python\\nimport shop; print(shop.PRICE, shop.__file__)' $PWD > bin/shop; chmod +x bin/shop",
                root = site.settings.root
            ));
            let (sandbox, file) = (site.sandbox(), site.path("src/shop.py"));
            let script = format!("echo PRICE = 22 > src/shop.py; {environment}/bin/shop");
            assert_eq!(output(&sandbox, check(&script)).await, format!("22 {file}\n"));
            // Within one second, and of one size.
            for price in 3..6 {
                site.write("src/shop.py", &format!("PRICE = {price}"));
                let printed = output(&sandbox, check(&format!("{environment}/bin/shop"))).await;
                assert_eq!(printed, format!("{price} {file}\n"));
            }
        }
    })
    .await;
}
