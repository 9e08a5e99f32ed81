//! Why an expression cannot be compiled or evaluated.

use cel::ExecutionError;
use fleet_resources::text::clip;

/// The CEL crate refused one of our functions or macros. The text is its own.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LibraryError(pub String);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CompileError {
    #[error("is longer than {0} bytes")]
    TooLong(usize),
    #[error("{line}:{column}: {message}")]
    Syntax { line: isize, column: isize, message: String },
    #[error("1:1: is not an expression")]
    NotAnExpression,
    #[error("{line}:{column}: {problem}")]
    Invalid { line: usize, column: usize, problem: InvalidNode },
    #[error(transparent)]
    Library(#[from] LibraryError),
}

/// A part of an expression that parses, but could never be evaluated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidNode {
    #[error("undeclared reference to '{0}'")]
    Undeclared(String),
    #[error("a map has no fields")]
    FieldInMap,
    #[error("there are no message types")]
    Message,
}

/// A bound on an evaluation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("exceeds the cost limit")]
    Cost,
    #[error("did not finish within spec.timeout")]
    Deadline,
}

/// Apart from `Exceeded` and `Library`, each of these says that the expression does not fit its input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EvaluationError {
    #[error(transparent)]
    Exceeded(Limit),
    #[error(transparent)]
    Library(#[from] LibraryError),
    #[error("no such key: {0}")]
    NoSuchKey(String),
    #[error("cannot read a field of {type_name}")]
    NoFields { type_name: String },
    /// The text is the CEL crate's, which names only the function and the types.
    #[error("{0}")]
    NoOverload(String),
    #[error("got {got} where {want} is needed")]
    UnexpectedType { got: String, want: String },
    #[error("{0} cannot work on these values")]
    Function(String),
    #[error("cannot {operator} {left} and {right}")]
    Operator { operator: &'static str, left: String, right: String },
    #[error("index out of range")]
    IndexOutOfRange,
    #[error("division by zero")]
    DivisionByZero,
    #[error("integer overflow")]
    Overflow,
    #[error("a map has one key twice")]
    DuplicateKey,
    #[error("an operand has the wrong type")]
    WrongType,
}

/// The CEL crate's errors hold the document's values, so only their types are kept.
impl From<ExecutionError> for EvaluationError {
    fn from(error: ExecutionError) -> Self {
        match &error {
            ExecutionError::NoSuchKey(key) => Self::NoSuchKey(clip(key, 64)),
            ExecutionError::NoSuchOverload(overload) if overload.function() == "_._" => {
                let type_name = overload.argument_types().first().map_or("that", String::as_str);
                Self::NoFields { type_name: type_name.to_owned() }
            }
            ExecutionError::NoSuchOverload(overload) => Self::NoOverload(overload.to_string().replace("'@", "'")),
            ExecutionError::UnexpectedType { got, want } => {
                Self::UnexpectedType { got: clip(got, 32), want: want.clone() }
            }
            ExecutionError::FunctionError { function, .. } => Self::Function(function.clone()),
            ExecutionError::UnsupportedBinaryOperator(operator, left, right) => {
                Self::Operator { operator, left: left.type_of().to_string(), right: right.type_of().to_string() }
            }
            ExecutionError::IndexOutOfBounds(_) => Self::IndexOutOfRange,
            ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_) => Self::DivisionByZero,
            ExecutionError::Overflow(..) => Self::Overflow,
            ExecutionError::DuplicateKey(_) => Self::DuplicateKey,
            _ => Self::WrongType,
        }
    }
}
