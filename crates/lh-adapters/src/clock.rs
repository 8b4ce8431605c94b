//! The time and the zone in which a provider's "resets 9pm" is read.

use std::time::SystemTime;

use jiff::ZonedDateTime;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use lh_core::Timestamp;

/// Tells the wall-clock time, and the zone that agent processes take as local.
///
/// The default is the machine's own clock and zone, read afresh at each use.
#[derive(Debug, Clone, Default)]
pub struct Clock(Option<ZonedDateTime>);

impl Clock {
    /// A clock that stands still at `now`, in UTC.
    pub fn stopped(now: Timestamp) -> Self {
        Self(Some(zoned(now, TimeZone::UTC)))
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.0.as_ref().map_or_else(|| SystemTime::now().into(), timestamp)
    }

    pub(crate) fn local_now(&self) -> ZonedDateTime {
        self.0.clone().unwrap_or_else(|| zoned(self.now(), TimeZone::system()))
    }
}

/// Zones come from the bundled database, since containers often have none of their own.
pub(crate) fn named_zone(name: &str) -> Option<TimeZone> {
    TimeZoneDatabase::bundled().get(name).ok()
}

pub(crate) fn timestamp(moment: &ZonedDateTime) -> Timestamp {
    Timestamp::from_unix_millis(moment.timestamp().as_millisecond().try_into().unwrap_or(0))
}

fn zoned(moment: Timestamp, zone: TimeZone) -> ZonedDateTime {
    jiff::Timestamp::from_millisecond(moment.unix_millis().cast_signed())
        .unwrap_or(jiff::Timestamp::MAX)
        .to_zoned_datetime(zone)
}

#[cfg(test)]
impl Clock {
    /// A clock at a local time, written as `2027-03-01T10:00[Europe/Paris]`.
    pub(crate) fn at(local: &str) -> Self {
        let (time, zone) = local.trim_end_matches(']').split_once('[').unwrap();
        let time: jiff::civil::DateTime = time.parse().unwrap();
        Self(Some(time.to_zoned_datetime(named_zone(zone).unwrap()).unwrap()))
    }
}
