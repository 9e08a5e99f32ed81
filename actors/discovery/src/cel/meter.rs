//! The cost limit, which the CEL crate lacks.
//!
//! The rewriter wraps every operand that may be copied or walked in one of these functions. Each
//! returns its argument, after charging for what is about to be done with it. They are plain
//! function pointers, so the account is kept per thread.

use std::{cell::Cell, time::Instant};

use cel::{
    ExecutionError,
    common::{
        types::{CelBytes, CelOptional},
        value::{CowVal, Val},
    },
};

use super::{
    error::Limit,
    tree::{NODE_WEIGHT, Node},
};

/// One evaluation may handle the whole document this many times over, and [`ALLOWANCE`] besides.
const DOCUMENT_COPIES: usize = 6;
const ALLOWANCE: usize = 32 << 20;

pub const CHARGE: &str = "@charge";
/// For text that will be inserted many times: a separator, a replacement.
pub const FACTOR: &str = "@factor";
/// For what it will be inserted into.
pub const SCALED: &str = "@scaled";
/// For a list in which each element will be compared with each other.
pub const SQUARED: &str = "@squared";
/// For the length of a list to be made.
pub const COUNT: &str = "@count";

#[derive(Clone, Copy)]
struct Account {
    left: usize,
    factor: usize,
    deadline: Option<Instant>,
    /// The first limit that the evaluation ran into.
    exceeded: Option<Limit>,
}

thread_local! {
    static ACCOUNT: Cell<Account> = const { Cell::new(Account { left: 0, factor: 0, deadline: None, exceeded: None }) };
}

pub fn start(document_weight: usize, deadline: Instant) {
    ACCOUNT.set(Account {
        left: document_weight * DOCUMENT_COPIES + ALLOWANCE,
        factor: 0,
        deadline: Some(deadline),
        exceeded: None,
    });
}

/// Whether the current evaluation has stayed within its limits.
pub fn check() -> Result<(), Limit> {
    ACCOUNT.get().exceeded.map_or(Ok(()), Err)
}

/// `cost` is a function because working it out walks the value, which is skipped once a limit is exceeded.
pub fn spend(cost: impl FnOnce() -> usize) -> Result<(), ExecutionError> {
    let mut account = ACCOUNT.get();
    if account.exceeded.is_none() {
        match account.left.checked_sub(cost()) {
            None => account.exceeded = Some(Limit::Cost),
            Some(_) if account.deadline.is_some_and(|deadline| Instant::now() > deadline) => {
                account.exceeded = Some(Limit::Deadline);
            }
            Some(left) => account.left = left,
        }
        ACCOUNT.set(account);
    }
    check().map_err(|limit| ExecutionError::function_error(CHARGE, limit))
}

fn weigh(value: &dyn Val) -> usize {
    NODE_WEIGHT
        + match Node::of(value) {
            Node::Text(text) => text.len(),
            Node::List(items) => items.iter().map(|item| weigh(&**item)).sum(),
            Node::Map(map) => map.iter().map(|(key, value)| weigh(key.inner()) + weigh(&**value)).sum(),
            Node::Other => match value.downcast_ref::<CelOptional<'_>>() {
                Some(optional) => optional.inner().map_or(0, weigh),
                None => value.downcast_ref::<CelBytes<'_>>().map_or(0, |bytes| bytes.inner().len()),
            },
            _ => 0,
        }
}

pub fn length(value: &dyn Val) -> usize {
    match Node::of(value) {
        Node::Text(text) => text.len(),
        Node::List(items) => items.len(),
        Node::Whole(number) => usize::try_from(number).unwrap_or_default(),
        _ => 0,
    }
}

pub type Arguments<'b, 'v> = Vec<CowVal<'b, 'v>>;
pub type Answer<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

pub fn only<'b, 'v>(mut arguments: Arguments<'b, 'v>) -> Answer<'b, 'v> {
    arguments.pop().ok_or(ExecutionError::MissingArgumentOrTarget)
}

fn charging<'b, 'v>(arguments: Arguments<'b, 'v>, cost: impl FnOnce(&dyn Val) -> usize) -> Answer<'b, 'v> {
    let value = only(arguments)?;
    spend(|| cost(&*value))?;
    Ok(value)
}

pub fn charge<'b, 'v>(arguments: Arguments<'b, 'v>) -> Answer<'b, 'v> {
    charging(arguments, weigh)
}

/// A call's arguments are evaluated before its target, so the factor is known when [`scaled`] runs.
pub fn factor<'b, 'v>(arguments: Arguments<'b, 'v>) -> Answer<'b, 'v> {
    let value = charge(arguments)?;
    let account = ACCOUNT.get();
    ACCOUNT.set(Account { factor: account.factor.max(length(&*value)), ..account });
    Ok(value)
}

pub fn scaled<'b, 'v>(arguments: Arguments<'b, 'v>) -> Answer<'b, 'v> {
    let factor = ACCOUNT.get().factor;
    charging(arguments, |value| length(value).saturating_mul(factor).saturating_add(weigh(value)))
}

pub fn squared<'b, 'v>(arguments: Arguments<'b, 'v>) -> Answer<'b, 'v> {
    charging(arguments, |value| length(value).saturating_pow(2).saturating_add(weigh(value)))
}

pub fn count<'b, 'v>(arguments: Arguments<'b, 'v>) -> Answer<'b, 'v> {
    charging(arguments, |value| length(value).saturating_mul(NODE_WEIGHT))
}
