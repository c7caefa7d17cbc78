//! Drills. Beginning one only takes the lock; the replicas then run it among themselves.

use tickd_api::rest::{Drill, DrillPlan, Page, PageQuery, ReadQuery, Scenario, StartDrill};
use tickd_core::access::{Role, Scope};
use tickd_core::drill::{self, DrillCommand, Order};
use tickd_core::{Command, Millis, Rejection, Reply, State};

use super::gate::{Intent, Sight};
use super::paging::{self, Candidate};
use super::{LINEARIZABLE, Operations, Write};
use crate::convert;
use crate::error::Error;

impl Operations {
    pub async fn plan_drill(&self, asked: StartDrill) -> Result<DrillPlan, Error> {
        self.rights.require(Role::Admin, &Scope::Cluster, "it")?;
        let order = order(&asked)?;
        let survey = self.replica.survey().await?;
        self.read(Sight::Cluster(Role::Admin), LINEARIZABLE, move |view| {
            let plans = drill::plan_all(&view.state, &survey, &order).map_err(Rejection::from)?;
            let rounds = plans.iter().map(|plan| convert::drill::planned(&view.state, plan));
            Ok(DrillPlan { scenario: asked.scenario, rounds: rounds.collect() })
        })
        .await
    }

    pub async fn start_drill(&self, write: Write, asked: StartDrill) -> Result<Drill, Error> {
        let intent = Intent::on_cluster("drill.start");
        let surveying = async { Ok((order(&asked)?, self.replica.survey().await?)) };
        let (order, survey) = self.prepare(intent.clone(), surveying).await?;
        let begun = self.decide_and_write(&write, intent, move |view| {
            drill::plan_all(&view.state, &survey, &order).map_err(Rejection::from)?;
            Ok(Command::Drill(DrillCommand::Begin(order)))
        });
        let Reply::Drill(id) = begun.await? else { return Err(Error::UnexpectedReply) };
        let cluster_id = self.replica.cluster().cluster_id;
        self.read_back(move |view| get(&view.state, &id.to_string(), cluster_id)).await
    }

    pub async fn drills(&self, query: PageQuery) -> Result<Page<Drill>, Error> {
        let before = paging::number(query.cursor.as_deref())?.unwrap_or(u64::MAX);
        let cluster_id = self.replica.cluster().cluster_id;
        self.read(Sight::Cluster(Role::Viewer), query.consistency, move |view| {
            let drills = view.state.drills().kept().range(..before).rev().map(|(id, drill)| {
                let item = Some(convert::drill::report(drill, cluster_id.clone()));
                Ok(Candidate { cursor: id.to_string(), item })
            });
            paging::page(query.limit, drills)
        })
        .await
    }

    pub async fn drill(&self, id: String, query: ReadQuery) -> Result<Drill, Error> {
        let cluster_id = self.replica.cluster().cluster_id;
        self.read(Sight::Cluster(Role::Viewer), query.consistency, move |view| {
            get(&view.state, &id, cluster_id)
        })
        .await
    }
}

fn get(state: &State, id: &str, cluster_id: Option<String>) -> Result<Drill, Error> {
    let drill = id.parse::<u64>().ok().and_then(|id| state.drills().kept().get(&id));
    Ok(convert::drill::report(drill.ok_or_else(|| Error::UnknownDrill(id.into()))?, cluster_id))
}

fn order(asked: &StartDrill) -> Result<Order, Error> {
    if asked.node.is_some() && !matches!(asked.scenario, Scenario::NodeIsolate | Scenario::All) {
        return Err(Error::OnlyWith("node", "`node-isolate` and `all`"));
    }
    let max_gap = asked.max_gap.map(convert::millis);
    if max_gap.is_some_and(|gap| gap <= Millis(0)) {
        return Err(Error::NotPositive("max_gap"));
    }
    let mut scenarios = drill::Scenario::ALL.into_iter();
    Ok(Order {
        scenario: scenarios.find(|&it| convert::drill::scenario(it) == asked.scenario),
        max_gap,
        node: asked.node.as_deref().map(Into::into),
    })
}
