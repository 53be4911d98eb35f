//! Who is signed in to the pages. Sessions are in the database so that signing out holds on every node.

use std::time::Duration;

use shipdiff_base::{clock, error::Result};

use crate::{handle::Store, query::sql};

impl Store {
    /// Also forgets the sessions that have run out.
    pub async fn start_session(&self, id: &str, lifetime: Duration) -> Result<()> {
        let mut transaction = self.database.begin().await?;
        sql("DELETE FROM sessions WHERE expires_at <= $1").bind(clock::now()).run(&mut transaction).await?;
        let insert = sql("INSERT INTO sessions (id, expires_at) VALUES ($1, $2)");
        insert.bind(id).bind(clock::after(lifetime)).run(&mut transaction).await?;
        transaction.commit().await
    }

    pub async fn has_session(&self, id: &str) -> Result<bool> {
        let query = sql("SELECT 1 FROM sessions WHERE id = $1 AND expires_at > $2");
        query.bind(id).bind(clock::now()).exists(&self.database).await
    }

    pub async fn end_session(&self, id: &str) -> Result<()> {
        let mut transaction = self.database.begin().await?;
        sql("DELETE FROM sessions WHERE id = $1").bind(id).run(&mut transaction).await?;
        transaction.commit().await
    }
}
