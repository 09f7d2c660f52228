//! One request from someone who is signed in, and what a page can answer.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use maud::{Markup, html};
use url::form_urlencoded::Serializer;

use super::batch::Place;
use super::slow::{Ready, Slow};
use crate::drift::{Operator, Status};
use crate::pipeline::{RecordId, Setup};
use crate::postmaster::scope::Scope;
use crate::postmaster::sign_ins;
use crate::postmaster::undo::Undo;
use crate::store::{SignIn, StoredRecord};

type Seat = Arc<Mutex<Place>>;

/// What outlasts a request.
#[derive(Default)]
pub struct Desk {
    pub slow: Slow,
    /// By the sign-in's number, with when that ends.
    pub batches: Mutex<HashMap<i64, (i64, Seat)>>,
}

/// What a sign-in must be for a route.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// Any. The page keeps to its scope.
    Read,
    /// One for the whole site.
    ReadSite,
    /// One that is not read-only. The action keeps to its scope.
    Act,
    ActOnSite,
}

impl Need {
    pub fn is_met_by(self, sign_in: &SignIn) -> bool {
        (sign_in.domain.is_none() || matches!(self, Self::Read | Self::Act))
            && (!sign_in.read_only || matches!(self, Self::Read | Self::ReadSite))
    }
}

/// The same answer for what does not exist and for what is another domain's.
#[derive(Debug, thiserror::Error)]
#[error("There is no such {0}. It may have expired.")]
pub struct Missing(pub &'static str);

pub enum Reply {
    /// A title and a body.
    Page(String, Markup),
    /// A page with this title that asks again in a moment.
    Waiting(&'static str),
    /// Relative, as all of the console's addresses are, so that it works under any path.
    Redirect(String),
}

pub fn page(title: impl Into<String>, body: Markup) -> Result<Reply> {
    Ok(Reply::Page(title.into(), body))
}

/// The address of a page. Empty values are left out.
pub fn link(path: &str, fields: &[(&str, &str)]) -> String {
    let filled = fields.iter().filter(|(_, value)| !value.is_empty());
    let query = Serializer::new(String::new()).extend_pairs(filled).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

pub fn link_to(path: &str, id: RecordId) -> String {
    format!("{path}?id={id}")
}

pub struct Visit<'a> {
    pub desk: &'a Desk,
    pub setup: Arc<Setup>,
    pub status: Arc<Status>,
    pub sign_in: SignIn,
    pub scope: Scope,
    /// What each form must send back, which no other site can know.
    pub token: String,
    /// Of the query, or of the form.
    pub fields: HashMap<String, String>,
    /// It can write only in a POST.
    pub store: Operator,
}

impl Visit<'_> {
    pub fn may(&self, need: Need) -> bool {
        need.is_met_by(&self.sign_in)
    }

    /// Empty if it is absent.
    pub fn field(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", |value| value.trim())
    }

    pub fn parsed<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T>,
    ) -> Result<Option<T>> {
        let text = Some(self.field(name)).filter(|text| !text.is_empty());
        text.map(parse).transpose().with_context(|| format!("The field \"{name}\" is wrong"))
    }

    pub fn number(&self, name: &'static str) -> Result<i64> {
        self.field(name).parse().ok().context(Missing(name))
    }

    pub fn id(&self) -> Result<RecordId> {
        self.field("id").parse().ok().context(Missing("message"))
    }

    /// The message that the field `id` names, as far as this sign-in may see it.
    pub fn record(&mut self) -> Result<StoredRecord> {
        let (id, scope) = (self.id()?, &self.scope);
        self.store.run(async |store| scope.record(store, id).await)?.context(Missing("message"))
    }

    /// Work that a page does not wait for. `key` starts with a word that a route can name as outdated.
    pub fn slowly<T: Any + Send + Sync>(
        &self,
        key: String,
        work: impl FnOnce(&Setup) -> Result<T> + Send + 'static,
    ) -> Result<Option<Ready<T>>> {
        // Whatever the domains' sign-ins ask for, the site's keep room.
        let (most, setup) = (if self.scope.is_whole() { 4 } else { 2 }, self.setup.clone());
        self.desk.slow.get(key, most, move || work(&setup))
    }

    /// Logs an action, and leads to a page that confirms it.
    pub fn done(&mut self, what: String, undo: Option<Undo>, next: &str) -> Result<Reply> {
        let undo = undo.as_ref().map(serde_json::to_string).transpose()?.unwrap_or_default();
        let by = &self.sign_in;
        let number = self.store.run(async |store| sign_ins::log(store, by, what, undo).await)?;
        Ok(Reply::Redirect(format!(
            "{next}{}done={number}",
            if next.contains('?') { '&' } else { '?' }
        )))
    }

    /// A form that posts `fields` and `controls`.
    pub fn form(&self, action: &str, fields: &[(&str, &str)], controls: Markup) -> Markup {
        html! { form method="post" action=(action) {
            input type="hidden" name="token" value=(self.token);
            @for (name, value) in fields { input type="hidden" name=(name) value=(value); }
            (controls)
        } }
    }

    pub fn button(
        &self,
        action: &str,
        fields: &[(&str, &str)],
        class: &str,
        label: &str,
    ) -> Markup {
        self.form(action, fields, html! { button class=(class) { (label) } })
    }
}
