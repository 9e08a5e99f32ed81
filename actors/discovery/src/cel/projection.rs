//! The parts of a document that expressions can read. Only these are built when it is parsed, since a mapping
//! reads about a twentieth of a NetBox device.

use std::collections::BTreeMap;

use cel::{
    IdedExpr,
    common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators},
};

/// With a literal string, each of these selects a field.
const SELECTIONS: [&str; 3] = [operators::OPT_SELECT, operators::INDEX, operators::OPT_INDEX];

/// A variable, and the fields that are selected from it in turn.
pub type Path = Vec<String>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Projection {
    All,
    /// These fields of a map, or of each map in a list.
    Fields(BTreeMap<String, Self>),
}

impl Projection {
    pub const NOTHING: Self = Self::Fields(BTreeMap::new());

    pub fn field(&self, name: &str) -> Option<&Self> {
        match self {
            Self::All => Some(self),
            Self::Fields(fields) => fields.get(name),
        }
    }

    /// Adds all that lies under a path of fields.
    pub fn add<'a>(&mut self, path: impl IntoIterator<Item = &'a str>) {
        let mut projection = self;
        for field in path {
            let Self::Fields(fields) = projection else { return };
            projection = fields.entry(field.to_owned()).or_insert(Self::NOTHING);
        }
        *projection = Self::All;
    }
}

/// The expression as a path, if it only selects fields from a variable.
pub fn path(expression: &IdedExpr) -> Option<Path> {
    let (operand, field) = match &expression.expr {
        Expr::Ident(variable) => return Some(vec![variable.clone()]),
        Expr::Select(select) if !select.test => (&*select.operand, select.field.clone()),
        Expr::Call(CallExpr { func_name, args, .. }) if SELECTIONS.contains(&func_name.as_str()) => match &args[..] {
            [operand, IdedExpr { expr: Expr::Literal(LiteralValue::String(field)), .. }] => {
                (operand, field.inner().to_owned())
            }
            _ => return None,
        },
        _ => return None,
    };
    Some([path(operand)?, vec![field]].concat())
}

/// Every path in an expression. It may use all that lies under each.
pub fn paths(expression: &IdedExpr) -> Vec<Path> {
    if let Some(path) = path(expression) {
        return vec![path];
    }
    let parts: Vec<&IdedExpr> = match &expression.expr {
        Expr::Select(select) if let Some(operand) = path(&select.operand) => {
            return vec![[operand, vec![select.field.clone()]].concat()];
        }
        Expr::Select(select) => vec![&select.operand],
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Map(map) => {
            let entries = map.entries.iter().filter_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => Some([&entry.key, &entry.value]),
                EntryExpr::StructField(_) => None,
            });
            entries.flatten().collect()
        }
        Expr::Comprehension(it) => vec![&it.iter_range, &it.accu_init, &it.loop_cond, &it.loop_step, &it.result],
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
    };
    parts.into_iter().flat_map(paths).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use crate::cel::Expression;

    #[rstest]
    #[case("item.?a.?b.or(item.c.d)", "item.a.b item.c.d")]
    #[case("has(item.a.b) ? item['x'].y : self[item.n]", "item.a.b item.x.y self item.n")]
    #[case("{item.k: [item.v.size()]}", "item.k item.v")]
    #[case("item.tags.exists(tag, tag.slug == self.want)", "item.tags self.want")]
    fn an_expression_reaches_what_it_names(#[case] source: &str, #[case] expected: &str) {
        let paths = Expression::compile(source, &["self", "item"]).unwrap().paths;
        let paths = paths.iter().filter(|path| ["self", "item"].contains(&&*path[0])).map(|path| path.join("."));
        assert_eq!(paths.collect::<Vec<_>>().join(" "), expected);
    }
}
