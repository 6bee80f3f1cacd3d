//! Paired devices, and with them the keyring.

use std::sync::Arc;

use countersign_consent::Result;
use countersign_consent::device::Device;
use countersign_consent::ids::KeyId;
use countersign_consent::signed::{Keyring, Signed};

use crate::audit::{Event, Kind};
use crate::sqlite::tx::{Tx, text};

impl Tx<'_> {
    /// The person's key, and each device whose record that key signed and the log has not ended.
    pub(crate) fn keyring(&self) -> Result<Arc<Keyring>> {
        if let Some(keys) = self.cache.keys.borrow().clone() {
            return Ok(keys);
        }
        let person = Keyring { person: self.lineage().key, devices: Vec::new() };
        let mut devices = Vec::new();
        for signed in self.device_records("SELECT signed FROM devices ORDER BY rowid", [])? {
            if let Ok(device) = person.verify::<Device>(&signed)
                && self.ending_of(&device.digest().to_string())?.is_none()
            {
                devices.push(device.subject().clone());
            }
        }
        let keys = Arc::new(Keyring { devices, ..person });
        self.cache.keys.replace(Some(keys.clone()));
        Ok(keys)
    }

    /// Stores a device's signed record in place of any earlier one.
    pub(crate) fn put_device(&self, id: &KeyId, signed: &Signed) -> Result<()> {
        self.remove_device(id, "replaced")?;
        self.run("INSERT INTO devices VALUES (?, ?)", (id.as_str(), text(signed)))?;
        self.record(Event::new(Kind::Device).subject(id).signed(signed)).map(drop)
    }

    pub(crate) fn remove_device(&self, id: &KeyId, why: &str) -> Result<()> {
        let sql = "DELETE FROM devices WHERE id = ? RETURNING signed";
        for signed in self.device_records(sql, [id.as_str()])? {
            let ends = Some(signed.claim.digest().to_string());
            self.record(Event { ends, ..Event::new(Kind::DeviceEnded).subject(id).outcome(why) })?;
        }
        self.cache.clear();
        Ok(())
    }

    pub(crate) fn unpair_devices(&self, why: &str) -> Result<()> {
        self.ids("SELECT id FROM devices", [])?
            .iter()
            .try_for_each(|id| self.remove_device(id, why))
    }

    /// Leaves out the records that cannot be read.
    fn device_records(&self, sql: &str, params: impl rusqlite::Params) -> Result<Vec<Signed>> {
        let rows: Vec<String> = self.ids(sql, params)?;
        Ok(rows.iter().filter_map(|row| serde_json::from_str(row).ok()).collect())
    }
}
