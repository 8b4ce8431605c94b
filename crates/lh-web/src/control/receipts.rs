//! `Idempotency-Key`: a request that is sent again is answered again, but not carried out again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use lh_core::RunId;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

pub(crate) struct Receipts {
    dir: Option<Utf8PathBuf>,
    /// A slot is locked while its request is carried out, so that a twin waits for the result.
    slots: Mutex<HashMap<String, Arc<Mutex<Option<Receipt>>>>>,
}

/// What makes two requests the same one.
pub(crate) struct Identity {
    pub(crate) route: String,
    pub(crate) key: Vec<u8>,
    /// The body with its keys sorted and no white space.
    pub(crate) body: String,
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    /// A digest, so that no task or message is kept here.
    request: String,
    run: RunId,
}

impl Receipts {
    pub(crate) fn new(dir: Option<Utf8PathBuf>) -> Self {
        dir.iter().for_each(|dir| remove_old(dir));
        Self { dir, slots: Mutex::default() }
    }

    /// Does `act`, unless it has succeeded under this key and route. A failure may be tried again.
    pub(crate) fn once(&self, identity: &Identity, act: impl FnOnce() -> Result<RunId>) -> Result<RunId> {
        let name = digest(&[identity.route.as_bytes(), b"\0", &identity.key].concat());
        let file = self.dir.as_ref().map(|dir| dir.join(&name));
        let slot = self.slots.lock().entry(name).or_default().clone();
        let mut slot = slot.lock();
        if slot.is_none() {
            let stored = file.as_ref().and_then(|file| fs::read(file).ok());
            *slot = stored.and_then(|json| serde_json::from_slice(&json).ok());
        }
        let request = digest(identity.body.as_bytes());
        match &*slot {
            Some(receipt) if receipt.request == request => Ok(receipt.run.clone()),
            Some(_) => Err(Error::conflict("this Idempotency-Key was used for another request")
                .with_hint("use a new key for each request")),
            None => {
                let receipt = slot.insert(Receipt { request, run: act()? });
                if let Some(Err(error)) = file.map(|file| store(&file, receipt)) {
                    tracing::warn!(%error, "an idempotency key will not outlive the server");
                }
                Ok(receipt.run.clone())
            }
        }
    }
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn store(file: &Utf8Path, receipt: &Receipt) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(file, serde_json::to_vec(receipt)?)
}

fn remove_old(dir: &Utf8Path) {
    for entry in dir.read_dir_utf8().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let is_receipt = name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let written = entry.metadata().and_then(|meta| meta.modified());
        if is_receipt && written.is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
            drop(fs::remove_file(entry.path()));
        }
    }
}
