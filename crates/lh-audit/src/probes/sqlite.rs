//! A query of a SQLite database gives a value, and no file is created or changed.
//!
//! SQLite's own read-only mode still makes `-wal` and `-shm` files, and writes to the latter. So a
//! database with a log beside it is read from a private copy, and one in WAL mode without a log is
//! opened as immutable.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use lh_core::Cancel;
use lh_core::check::ProbeResult;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use serde_json::Value;

use super::{Probed, compare, fail, pass, unknown};
use crate::content::{self, blocking};
use crate::files::{Files, unreadable};

const LARGEST_VALUE: i32 = 64 << 20;
const COPY_ATTEMPTS: usize = 20;
const STEPS_BETWEEN_LOOKS: i32 = 10_000;

/// The real files of a database, by the ending of their names.
type Parts = Vec<(&'static str, PathBuf)>;

pub(crate) async fn probe(files: &Files, path: &str, query: &str, equals: Option<&Value>) -> Probed {
    let found = files.require(path)?;
    let mut parts = vec![("", found.real.clone())];
    for ending in ["-wal", "-journal"] {
        // If the path is a link, the log lies beside its target.
        let mut beside_target = found.real.clone().into_os_string();
        beside_target.push(ending);
        let log = files
            .find(format!("{path}{ending}"))?
            .or_else(|| files.find(beside_target).ok()?.filter(|log| log.real.is_file()));
        parts.extend(log.map(|log| (ending, log.real)));
    }
    let folder = files.sandbox.temp_dir().map_err(|error| unknown(error.to_string()))?;
    let query = query.to_owned();
    let answer = blocking(move |stop| {
        let address = address(&parts, folder.path().as_std_path(), stop)?;
        Ok(first_value(&address, &query, stop))
    });
    let answer = answer.await.flatten().map_err(|error| unreadable(path, &error))?;
    Ok(match (answer.map_err(|error| refusal(path, &error, found.is_quotable))?, equals) {
        (None, _) => fail("the query gave no row"),
        (Some(_), None) => pass("the query gave a row"),
        // SQLite keeps truth as 0 and 1.
        (Some(value), Some(&Value::Bool(wanted))) => {
            compare("the result", value, &u8::from(wanted).into(), found.is_quotable)
        }
        (Some(value), Some(wanted)) => compare("the result", value, wanted, found.is_quotable),
    })
}

/// The URI under which the database can be read without a trace.
fn address(parts: &Parts, folder: &Path, stop: &Cancel) -> io::Result<String> {
    const WAL_VERSION_AT: usize = 18;
    if let [(_, database)] = parts.as_slice() {
        let mut header = Vec::new();
        content::bytes(database, stop)?.take(20).read_to_end(&mut header)?;
        let is_wal = header.get(WAL_VERSION_AT..).is_some_and(|versions| versions.contains(&2));
        return Ok(uri(database, if is_wal { "immutable=1" } else { "mode=ro" }));
    }
    let stamps = || -> Vec<_> {
        parts.iter().map(|(_, real)| real.metadata().ok().map(|about| (about.len(), about.modified().ok()))).collect()
    };
    for _ in 0..COPY_ATTEMPTS {
        let before = stamps();
        for (ending, real) in parts {
            let mut copy = File::create(folder.join(format!("copy{ending}")))?;
            match content::bytes(real, stop) {
                Ok(mut bytes) => _ = io::copy(&mut bytes, &mut copy)?,
                // A log goes away when its writer finishes.
                Err(error) if error.kind() == io::ErrorKind::NotFound && !ending.is_empty() => {}
                Err(error) => return Err(error),
            }
        }
        if stamps() == before {
            // The copy is writable, so that SQLite can recover it from its log.
            return Ok(uri(&folder.join("copy"), "mode=rw"));
        }
    }
    Err(io::Error::other("it kept changing while it was read"))
}

fn uri(path: &Path, parameter: &str) -> String {
    let escape = |&byte: &u8| match byte {
        b'/' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02x}"),
    };
    format!("file:{}?{parameter}", path.as_os_str().as_encoded_bytes().iter().map(escape).collect::<String>())
}

fn first_value(address: &str, query: &str, stop: &Cancel) -> rusqlite::Result<Option<Value>> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_URI;
    let mut database = Connection::open_with_flags(address, flags)?;
    let stop = stop.clone();
    database.progress_handler(STEPS_BETWEEN_LOOKS, Some(move || stop.is_requested()))?;
    database.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    database.set_limit(Limit::SQLITE_LIMIT_LENGTH, LARGEST_VALUE)?;
    database.pragma_update(None, "query_only", true)?;
    database.authorizer(Some(authorize))?;

    let mut statement = database.prepare(query)?;
    if !statement.readonly() || statement.column_count() == 0 {
        return Err(rusqlite::Error::InvalidQuery);
    }
    let mut rows = statement.query([])?;
    let Some(row) = rows.next()? else { return Ok(None) };
    Ok(Some(match row.get_ref(0)? {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    }))
}

/// Some pragmas act while they are parsed, and on the whole process, so only known ones pass.
fn authorize(context: AuthContext<'_>) -> Authorization {
    const VALUES: &str = "application_id data_version encoding freelist_count journal_mode page_count page_size schema_version user_version";
    const REPORTS: &str = "foreign_key_check foreign_key_list index_info index_list index_xinfo integrity_check quick_check table_info table_list table_xinfo";
    let is_in = |list: &str, name: &str| list.split(' ').any(|known| known.eq_ignore_ascii_case(name));
    match context.action {
        AuthAction::Pragma { pragma_name, pragma_value }
            if is_in(REPORTS, pragma_name) || (is_in(VALUES, pragma_name) && pragma_value.is_none()) =>
        {
            Authorization::Allow
        }
        AuthAction::Pragma { .. } | AuthAction::Attach { .. } | AuthAction::Detach { .. } => Authorization::Deny,
        _ => Authorization::Allow,
    }
}

/// A missing table is the work's fault, and a query that cannot be run anywhere is the check's.
fn refusal(path: &str, error: &rusqlite::Error, is_quotable: bool) -> ProbeResult {
    use rusqlite::Error::{InvalidParameterCount, InvalidQuery, MultipleStatement, SqlInputError};
    let message = match error {
        SqlInputError { msg, .. } => msg.clone(),
        _ => error.to_string(),
    };
    match (error, error.sqlite_error_code()) {
        _ if matches!(error, InvalidQuery | MultipleStatement | InvalidParameterCount(..))
            || matches!(&*message, "not authorized" | "SQL is empty or comment only") =>
        {
            unknown("the query must be one statement that only reads")
        }
        (SqlInputError { .. }, _) if message.ends_with("syntax error") => {
            unknown(format!("the query is not valid: {message}"))
        }
        _ if message == "incomplete input" => unknown("the query is not valid: it is incomplete"),
        (_, Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked)) => {
            unknown(format!("{path} is locked by a writer"))
        }
        (_, Some(ErrorCode::NotADatabase)) => fail(format!("{path} is not a SQLite database")),
        // An error can repeat a value from the database.
        _ if is_quotable => fail(format!("the query failed: {message}")),
        _ => fail("the query failed"),
    }
}
