//! Telling an edit to installed packages from an install.

use crate::rig::*;

/// `npm NAME` and `pip NAME` write what those installers do.
const TOOLS: &str = r#"
    npm() { p=node_modules/$1; rm -rf $p; mkdir -p $p/lib; touch $p/package.json $p/lib/i.js node_modules/.package-lock.json; }
    s=.venv/lib/python3/site-packages
    pip() {
        mkdir -p $s/$1 $s/$1-1.dist-info .venv/bin; touch $s/$1/__init__.py $s/_$1.py .venv/bin/$1
        printf '%s,sha256=x,0\r\n' $1/__init__.py _$1.py ../../../bin/$1 > $s/$1-1.dist-info/RECORD
    }
"#;

fn after(script: &str) -> Vec<String> {
    let rig = Rig::new();
    rig.sh(&format!("{TOOLS} npm a; npm @s/b; pip c; touch .venv/pyvenv.cfg"));
    let told = rig.execute(&format!("{TOOLS} {script}")).1;
    told.iter().map(|line| line.replace(".venv/lib/python3/site-packages", "$s")).collect()
}

#[test]
fn installs_and_caches_are_no_edits() {
    for (script, told) in [
        ("npm new; npm a; npm @s/other", &["node_modules Installed"][..]),
        ("rm -r node_modules; npm a", &["node_modules Installed"]),
        ("rm -r node_modules/a; touch node_modules/.package-lock.json", &["node_modules Installed"]),
        (
            "echo {} > package-lock.json; mkdir node_modules/bare; touch node_modules/bare/i.js",
            &["node_modules Installed"],
        ),
        ("npm a; mkdir node_modules/.prisma; touch node_modules/.prisma/i.js", &["node_modules Installed"]),
        ("pip new; pip c", &[".venv Installed"]),
        ("rm -r $s/c $s/c-1.dist-info $s/_c.py .venv/bin/c", &[".venv Installed"]),
        ("rm -r .venv", &[".venv Uninstalled"]),
        ("mkdir $s/c/__pycache__ node_modules/.vite; touch $s/c/__pycache__/a.pyc node_modules/.vite/x", &[]),
        ("ln node_modules/a/lib/i.js ../in-another-project", &[]),
    ] {
        assert_eq!(after(script), told, "{script}");
    }
}

#[test]
fn an_edit_shows_even_beside_an_install_or_with_its_date_set_back() {
    for (script, edited) in [
        ("echo x > node_modules/a/lib/i.js; touch -t 200101010000 node_modules/a/lib/i.js", "node_modules/a/lib/i.js"),
        ("echo x > node_modules/@s/b/lib/i.js; npm @s/new", "node_modules/@s/b/lib/i.js"),
        ("echo x > node_modules/a/package.json", "node_modules/a/package.json"),
        ("mkdir node_modules/stub; touch node_modules/stub/index.js", "node_modules/stub/index.js"),
        ("rm node_modules/a/lib/i.js", "node_modules/a/lib"),
        ("mkdir node_modules/.prisma; echo x > node_modules/.prisma/i.js", "node_modules/.prisma/i.js"),
        ("echo x > $s/_c.py; pip new", "$s/_c.py"),
        ("echo x > $s/sitecustomize.py", "$s/sitecustomize.py"),
        ("echo x > .venv/bin/c", ".venv/bin/c"),
    ] {
        let mut told = after(script);
        told.retain(|line| !line.ends_with("Installed"));
        assert_eq!(told, [format!("{edited} Edited")], "{script}");
    }
}
