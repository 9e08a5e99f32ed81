//! CEL as cel-go evaluates it for the Go operator, with bounds on time and memory.
//!
//! No error here quotes a document's values: it may be a Secret, and it may be huge.

mod library;
mod meter;
mod reach;
mod rewrite;
mod tree;

use std::time::Instant;

use cel::{
    Context, ExecutionError, IdedExpr, Value,
    common::{
        types::{CelInt, CelOptional},
        value::{CowVal, Val},
    },
    context::VariableResolver,
};
use fleet_resources::text::clip;

pub use self::{
    reach::Reach,
    tree::{Node, parse},
};

const MAX_EXPRESSION_BYTES: usize = 16 << 10;

pub struct Expression {
    program: IdedExpr,
    /// All that it can get at.
    pub paths: Vec<reach::Path>,
    /// Whether it just gives what is at its one path.
    pub is_path: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    /// It does not fit this input.
    Failed(String),
    /// It would not finish, or not in the memory that there is.
    Runaway(&'static str),
}

impl Expression {
    /// The error starts with the line and the column.
    pub fn compile(source: &str, variables: &[&str]) -> Result<Self, String> {
        if source.len() > MAX_EXPRESSION_BYTES {
            return Err(format!("is longer than {MAX_EXPRESSION_BYTES} bytes"));
        }
        let (mut expression, positions) =
            library::env()?.parser().parse_with_source_info(source).map_err(|errors| {
                // What the parser then makes of the remains comes at 1:1.
                let syntax = errors.errors.iter().find(|error| error.msg.starts_with("Syntax error"));
                let first = syntax
                    .or(errors.errors.first())
                    .map(|error| format!("{}:{}: {}", error.pos.0, error.pos.1, clip(&error.msg, 200)));
                first.unwrap_or_else(|| "1:1: is not an expression".to_owned())
            })?;
        let (paths, is_path) = (reach::paths(&expression), reach::path(&expression).is_some());
        rewrite::rewrite(&mut expression, variables)?.map_or(
            Ok(Self { program: expression, paths, is_path }),
            |(id, problem)| {
                let offset = positions.offset_for(id).map_or(0, |(start, _)| start as usize);
                let before = &source[..source.floor_char_boundary(offset)];
                let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
                Err(format!("{}:{column}: {problem}", before.matches('\n').count() + 1))
            },
        )
    }
}

/// The variables of an evaluation. They are borrowed: binding a copy of the document would cost
/// more than all the expressions together.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub document: &'a tree::Document<'a>,
    pub item: Option<&'a (dyn Val + 'a)>,
    pub page: i64,
    pub deadline: Instant,
}

impl VariableResolver for Scope<'_> {
    fn resolve<'b>(&'b self, variable: &str) -> Option<CowVal<'b, 'b>> {
        match variable {
            "self" => Some(CowVal::Borrowed(&*self.document.root)),
            "item" => Some(CowVal::Borrowed(self.item.unwrap_or(&tree::NULL))),
            "page" => Some(CowVal::owned(CelInt::from(self.page))),
            _ => None,
        }
    }
}

impl Scope<'_> {
    /// Hands the result to `read`, since it may borrow from the evaluation.
    pub fn evaluate<R>(&self, expression: &Expression, read: impl FnOnce(&dyn Val) -> R) -> Result<R, Error> {
        let mut context = Context::with_env(library::env().map_err(Error::Failed)?);
        context.set_variable_resolver(self);
        meter::start(self.document.weight, self.deadline);
        let result = Value::resolve_val(&expression.program, &context);
        // `||` and `exists` can swallow the error, so the meter itself is asked.
        meter::verdict().map_err(Error::Runaway)?;
        let value = result.map_err(|error| Error::Failed(describe(&error)))?;
        Ok(read(match value.downcast_ref::<CelOptional<'_>>() {
            Some(optional) => optional.inner().unwrap_or(&tree::NULL),
            None => &*value,
        }))
    }
}

fn describe(error: &ExecutionError) -> String {
    match error {
        ExecutionError::NoSuchKey(key) => format!("no such key: {}", clip(key, 64)),
        ExecutionError::NoSuchOverload(overload) if overload.function() == "_._" => {
            format!("cannot read a field of {}", overload.argument_types().first().map_or("that", String::as_str))
        }
        ExecutionError::NoSuchOverload(overload) => overload.to_string(),
        ExecutionError::UnexpectedType { got, want } => format!("got {} where {want} is needed", clip(got, 32)),
        ExecutionError::FunctionError { function, .. } => format!("{function} cannot work on these values"),
        ExecutionError::UnsupportedBinaryOperator(operator, left, right) => {
            format!("cannot {operator} {} and {}", left.type_of(), right.type_of())
        }
        ExecutionError::IndexOutOfBounds(_) => "index out of range".to_owned(),
        ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_) => "division by zero".to_owned(),
        ExecutionError::Overflow(..) => "integer overflow".to_owned(),
        ExecutionError::DuplicateKey(_) => "a map has one key twice".to_owned(),
        _ => "an operand has the wrong type".to_owned(),
    }
}

#[cfg(test)]
mod tests;
