//! Saving and restoring backups.

use bytes::Bytes;
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use tickd_api::rest::Restored;
use tickd_core::access::Deed;
use tickd_replica::{ArchiveError, Upload};

use super::gate::Intent;
use super::{Operations, Write};
use crate::convert;
use crate::error::Error;

const RESTORE: &str = "backup.restore";

impl Operations {
    pub(crate) async fn save_backup(
        &self,
    ) -> Result<BoxStream<'static, Result<Bytes, Error>>, Error> {
        let saving = async { Ok(self.replica.save_backup().await?) };
        let backup = self.carry_out(Deed::on_cluster("backup.save", ""), saving).await?;
        Ok(self.while_admitted(backup.map_err(|error| Error::Archive(ArchiveError::Disk(error)))))
    }

    pub(crate) async fn receive_backup(&self) -> Result<Upload, Error> {
        self.permit(Intent::on_cluster(RESTORE)).await?;
        Ok(self.replica.receive_backup().await?)
    }

    pub(crate) async fn restore_backup(
        &self,
        write: &Write,
        upload: Upload,
        old_key: Option<&str>,
    ) -> Result<Restored, Error> {
        let (caller, actor) = (self.rights.caller, self.rights.actor.clone());
        let restoring = async { Ok(upload.restore(old_key, write.id, caller, actor).await?) };
        let contents = self.prepare(Intent::on_cluster(RESTORE), restoring).await?;
        Ok(Restored {
            saved_at: convert::instant(contents.saved_at),
            jobs: contents.jobs,
            secrets: contents.secrets,
            packages: contents.packages,
            finished_runs: contents.finished_runs,
            lost_runs: contents.unfinished_runs,
        })
    }
}
