//! Pushing a branch, and opening its pull request with the user's `gh` or `glab`.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use lh_core::narration::{Message, count};
use lh_core::text::{clip, one_line, printable};

use super::{Branch, Call, program_outside};
use crate::error::{Error, ErrorKind, Result};
use crate::views::markdown;

/// GitHub takes 65,536 characters.
const BODY_BYTES: usize = 60_000;

pub(super) struct Forge<'a> {
    branch: &'a Branch,
    remote: String,
    /// `gh` or `glab`.
    name: &'static str,
    program: PathBuf,
    /// The branch to merge into, if the remote is known to have it.
    target: Option<String>,
    /// Whose fork the remote is, if there is an `upstream` beside it.
    owner: Option<String>,
}

impl<'a> Forge<'a> {
    /// It reaches no network, and refuses what it can foresee. `base` is the commit of `target` under the work.
    pub(super) fn find(branch: &'a Branch, target: Option<&str>, base: Option<&str>) -> Result<Self> {
        let target = target.filter(|name| *name != "HEAD");
        let remotes = branch.call(&["remote"]).text()?;
        let remotes: Vec<_> = remotes.lines().collect();
        let own = |key: &str| format!("branch.{}.{key}", target.unwrap_or("HEAD"));
        let mut wanted = Vec::new();
        for key in [own("pushRemote"), "remote.pushDefault".into(), own("remote")] {
            wanted.extend(branch.call(&["config", "--get", &key]).query_text()?);
        }
        // In a fork's clone, a branch often follows `upstream`, where the user may not push.
        wanted.retain(|name| name != "upstream" || !remotes.contains(&"origin"));
        wanted.extend(["origin".into()].into_iter().chain(if let [only] = remotes[..] {
            Some(only.into())
        } else {
            None
        }));
        let remote: String = wanted.into_iter().find(|name| remotes.contains(&name.as_str())).ok_or_else(|| {
            branch.refusal("there is no remote to push to", "add one named origin, or set remote.pushDefault")
        })?;

        let knows = |name: &str| -> Result<bool> {
            Ok(!branch.call(&["for-each-ref", "--count=1", &format!("refs/remotes/{name}")]).text()?.is_empty())
        };
        if let Some(base) = base
            && knows(&remote)?
            && let Ok(unpushed @ 1..) =
                branch.call(&["rev-list", "--count", base, "--not", "--remotes"]).text()?.parse::<u64>()
        {
            let why = format!("it would publish {} of yours that no remote has", count(unpushed, "commit"));
            return Err(branch.refusal(&why, &format!("push {} first, or leave out --push", target.unwrap_or("them"))));
        }

        let url = branch.call(&["config", "--get", &format!("remote.{remote}.url")]).query_text()?.unwrap_or_default();
        let host = url.split("://").last().unwrap_or_default().split(['/', ':']).next().unwrap_or_default();
        let names: &[&'static str] = match (host.contains("gitlab"), host.contains("github")) {
            (true, _) => &["glab"],
            (_, true) => &["gh"],
            _ => &["gh", "glab"],
        };
        let find = |name: &&'static str| Some((*name, program_outside(name, &branch.repo, &branch.git.env, &[])?));
        let (name, program) = names.iter().find_map(find).ok_or_else(|| {
            let why = format!("{} is not on PATH, to open the pull request", names.join(" or "));
            branch.refusal(&why, "install it and log in, or leave out --push")
        })?;

        let is_fork = remote != "upstream" && remotes.contains(&"upstream");
        let owner = url.trim_end_matches('/').rsplit(['/', ':']).nth(1).filter(|_| is_fork).map(str::to_owned);
        let merged_in = if is_fork { "upstream" } else { &remote };
        let is_there = target.map(|name| knows(&format!("{merged_in}/{name}"))).transpose()?.unwrap_or(false);
        Ok(Self { branch, remote, name, program, target: target.filter(|_| is_there).map(str::to_owned), owner })
    }

    /// Nothing is ever forced, and nothing goes along but the branch.
    pub(super) fn push(&self) -> Result<()> {
        let (branch, name) = (self.branch, self.branch.full_name());
        let failed = |error: Error| {
            Error::new(ErrorKind::Git, branch.withholding.secrets.mask(&error.to_string()).into_owned())
                .with_hint(format!("the branch {} is made; mend that, and give the same command again", branch.name))
        };
        // Git LFS uploads from a hook, and none is run here.
        let lfs = ["grep", "--quiet", "-F", "filter=lfs", &name, "--", ":(glob)**/.gitattributes"];
        if branch.call(&lfs).succeeds()? && branch.call(&["lfs", "version"]).succeeds()? {
            branch.call(&["lfs", "push", &self.remote, &branch.name]).bytes().map_err(failed)?;
        }
        let both = format!("{name}:{name}");
        let push = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--", &self.remote, &both];
        branch.call(&push).bytes().map(drop).map_err(failed)
    }

    /// Gives the pull request's address.
    pub(super) fn open(&self, message: &Message, is_draft: bool) -> Result<String> {
        let (Branch { name: head, git, repo, withholding, .. }, name) = (self.branch, self.name);
        let title = format!("--title={}", message.subject);
        let body = markdown::posted(&clip(&message.body, BODY_BYTES));
        let mut command = Command::new(&self.program);
        command.env_clear().envs(&git.env).current_dir(repo);
        let input = if name == "gh" {
            let owner = self.owner.as_ref().map(|owner| format!("{owner}:")).unwrap_or_default();
            command.args(["pr", "create", &title, "--body-file=-", &format!("--head={owner}{head}")]);
            command.args(self.target.iter().map(|target| format!("--base={target}")));
            body.into_bytes()
        } else {
            command.args([
                "mr",
                "create",
                &title,
                &format!("--description={body}"),
                &format!("--source-branch={head}"),
            ]);
            command.args(self.target.iter().map(|target| format!("--target-branch={target}"))).arg("--yes");
            Vec::new()
        };
        command.args(is_draft.then_some("--draft"));
        let output = Call { command, name: name.into(), input, limit: Duration::MAX }.output()?;
        let said = |bytes: &[u8]| printable(&withholding.secrets.mask(&String::from_utf8_lossy(bytes))).into_owned();
        if !output.status.success() {
            let why = format!(
                "{head} is pushed, but {name} opened no pull request: {}",
                one_line(&said(&output.stderr), 600)
            );
            return Err(Error::new(ErrorKind::Git, why)
                .with_hint(format!("see `{name} auth status`, and give the same command again")));
        }
        Ok(said(&output.stdout).split_whitespace().rfind(|word| word.starts_with("http")).unwrap_or_default().into())
    }
}
