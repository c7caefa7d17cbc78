//! Drills.

use reqwest::Method;
use tickd_api::rest::{Drill, DrillPlan, Page, PageQuery, ReadQuery, StartDrill};

use crate::route::Route;
use crate::{Client, Error, WriteOptions};

impl Client {
    /// Returns as soon as the drill has begun, whatever `dry_run` says. The cluster runs it.
    pub async fn start_drill(
        &self,
        drill: &StartDrill,
        options: &WriteOptions,
    ) -> Result<Drill, Error> {
        let mut body = drill.clone();
        body.dry_run = false;
        self.write(Method::POST, Route::v1("drills"), &body, options).await
    }

    /// What [`Self::start_drill`] would do.
    pub async fn plan_drill(&self, drill: &StartDrill) -> Result<DrillPlan, Error> {
        let mut body = drill.clone();
        body.dry_run = true;
        self.read(Method::POST, Route::v1("drills"), |request| request.json(&body)).await
    }

    /// Newest first.
    pub async fn drills(&self, query: &PageQuery) -> Result<Page<Drill>, Error> {
        self.get(Route::v1("drills"), query).await
    }

    pub async fn drill(&self, id: &str, query: &ReadQuery) -> Result<Drill, Error> {
        self.get(Route::v1("drills").then(id), query).await
    }
}
