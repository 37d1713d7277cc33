//! A table of judgements or of classes, as a spreadsheet saves it.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};

use csv::{ReaderBuilder, StringRecord, Trim};
use unicode_normalization::UnicodeNormalization;

use super::set::{Group, Query, TestSet, Truth};
use crate::{Error, Result};

const MAX_BYTES: u64 = 256 << 20;
/// How far down the header may be.
const MAX_TITLE_ROWS: usize = 50;
const SEPARATORS: [u8; 3] = [b',', b';', b'\t'];

/// The names that each column may have.
const QUERY: &[&str] = &["query"];
const PICTURE: &[&str] = &["picture", "path", "file", "filename", "image", "result"];
const RELEVANT: &[&str] = &["relevant", "relevance", "judgement", "judgment", "grade"];
const CLASS: &[&str] = &["class", "label", "category"];

/// Why a table is refused.
type Fault = String;

#[derive(Clone, Copy)]
enum Columns {
    Classes { picture: usize, class: usize },
    Judgements { query: usize, picture: usize, relevant: Option<usize> },
}

/// The test in `table`, whose paths start at `folder`. `others` are searched too.
pub(super) fn read(table: &Path, folder: &Path, others: Vec<PathBuf>) -> Result<TestSet> {
    let mut bytes = Vec::new();
    std::fs::File::open(table)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(Error::io(table))?;
    let mut sheet = Sheet { folder: folder.into(), ..Sheet::default() };
    for path in others {
        let file = sheet.number(path);
        sheet.searched[file] = true;
    }
    let truth = text_of(&bytes)
        .and_then(|text| sheet.add_rows(&text))
        .map_err(|fault| Error::Invalid(format!("{}: {fault}", table.display())))?;
    Ok(sheet.into_set(table, truth))
}

fn text_of(bytes: &[u8]) -> Result<String, Fault> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("a table may have at most {} MiB", MAX_BYTES >> 20));
    }
    match encoding_rs::UTF_8.decode(bytes) {
        // With one kind of line end, the reader's count of lines is the user's.
        (text, _, false) => Ok(text.replace("\r\n", "\n").replace('\r', "\n") + "\n"),
        _ => Err("this is neither a folder nor UTF-8 text; save a table as \"CSV UTF-8\"".into()),
    }
}

/// The rows that hold something, each with the line that it ends on.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All);
    let mut reader = builder.from_reader(text.as_bytes());
    let all = std::iter::from_fn(move || {
        let mut row = StringRecord::new();
        let more = reader.read_record(&mut row).expect("any text is rows of some length");
        more.then(|| (reader.position().line() - 1, row))
    });
    all.filter(|(_, row)| row.iter().any(|cell| !cell.is_empty()))
}

impl Columns {
    /// The columns that `row` names, if it is a header.
    fn of(row: &StringRecord) -> Option<Result<Self, Fault>> {
        let [query, picture, relevant, class] = [QUERY, PICTURE, RELEVANT, CLASS].map(|names| {
            let named =
                |&column: &usize| names.iter().any(|n| n.eq_ignore_ascii_case(&row[column]));
            (0..row.len()).filter(named).collect::<Vec<_>>()
        });
        let first = |columns: &[usize]| columns.first().copied();
        let (columns, used) = match (first(&query), first(&picture)?) {
            (Some(at), found) => (
                Self::Judgements { query: at, picture: found, relevant: first(&relevant) },
                [query, picture, relevant],
            ),
            (None, found) => (
                Self::Classes { picture: found, class: first(&class)? },
                [picture, class, Vec::new()],
            ),
        };
        if let Some(twice) = used.iter().find(|columns| columns.len() > 1) {
            let (one, other) = (&row[twice[0]], &row[twice[1]]);
            return Some(Err(format!(
                "the columns {one:?} and {other:?} mean the same: rename one"
            )));
        }
        // A column of verdicts under another name must not pass for a list of right answers.
        let named = row.iter().filter(|name| !name.is_empty()).count();
        Some(match columns {
            Self::Judgements { relevant: None, .. } if named > 2 => {
                Err("name the column that says whether a picture is relevant \"relevant\"".into())
            }
            _ => Ok(columns),
        })
    }
}

/// What the rows read so far have said.
#[derive(Default)]
struct Sheet {
    folder: PathBuf,
    paths: Vec<PathBuf>,
    searched: Vec<bool>,
    by_name: HashMap<String, usize>,
    by_real_path: HashMap<PathBuf, usize>,
    classes: BTreeMap<String, Vec<usize>>,
    /// For each query and picture: the verdict, and the line that gave it.
    verdicts: HashMap<[usize; 2], (bool, u64)>,
}

impl Sheet {
    fn add_rows(&mut self, text: &str) -> Result<Truth, Fault> {
        let header = SEPARATORS.into_iter().find_map(|separator| {
            let mut rows = rows(text, separator);
            let columns = rows.by_ref().take(MAX_TITLE_ROWS).find_map(|row| Columns::of(&row.1))?;
            Some((columns, rows))
        });
        let (columns, rows) = header.ok_or(
            "there is no header: name the columns query, picture and relevant, or picture and class",
        )?;
        let columns = columns?;
        for (line, row) in rows {
            self.add(columns, line, &row).map_err(|fault| format!("line {line}: {fault}"))?;
        }
        match columns {
            _ if self.by_name.is_empty() => Err("there are no rows below the header".into()),
            Columns::Classes { .. } => Ok(Truth::Classes),
            Columns::Judgements { .. } => Ok(Truth::Judgements),
        }
    }

    fn add(&mut self, columns: Columns, line: u64, row: &StringRecord) -> Result<(), Fault> {
        let cell = |column: usize| row.get(column).unwrap_or_default();
        let (Columns::Classes { picture, .. } | Columns::Judgements { picture, .. }) = columns;
        let file = self.file(cell(picture), "picture")?;
        self.searched[file] = true;
        match columns {
            Columns::Classes { class, .. } if cell(class).is_empty() => {}
            Columns::Classes { class, .. } => {
                self.classes
                    .entry(cell(class).to_lowercase().nfc().collect())
                    .or_default()
                    .push(file);
            }
            Columns::Judgements { query, relevant, .. } => {
                if relevant.is_none() && row.iter().filter(|cell| !cell.is_empty()).count() > 2 {
                    return Err("a third column has no name; call it \"relevant\"".into());
                }
                let pair = [self.file(cell(query), "query")?, file];
                let verdict = relevant.map_or(Ok(true), |column| verdict(cell(column)))?;
                let (first, earlier) = *self.verdicts.entry(pair).or_insert((verdict, line));
                if first != verdict {
                    return Err(format!("line {earlier} says the opposite of the same pair"));
                }
            }
        }
        Ok(())
    }

    /// The file that a cell names, though Windows wrote its slashes or macOS its accents.
    fn file(&mut self, name: &str, column: &str) -> Result<usize, Fault> {
        if let Some(&known) = self.by_name.get(name) {
            return Ok(known);
        }
        if name.is_empty() {
            return Err(format!("the {column} is missing"));
        }
        let slashed = name.replace('\\', "/");
        let spellings = [name.to_owned(), slashed.nfc().collect(), slashed.nfd().collect()];
        let path = spellings.iter().map(|name| self.folder.join(name)).find(|path| path.is_file());
        let missing = || format!("the {column} {:?} is not a file", self.folder.join(name));
        let file = self.number(path.ok_or_else(missing)?);
        self.by_name.insert(name.into(), file);
        Ok(file)
    }

    fn number(&mut self, path: PathBuf) -> usize {
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        *self.by_real_path.entry(real).or_insert_with(|| {
            self.paths.push(path);
            self.searched.push(false);
            self.paths.len() - 1
        })
    }

    /// Files are put in order of path, so that the order of the rows changes nothing.
    fn into_set(self, table: &Path, truth: Truth) -> TestSet {
        let mut order: Vec<usize> = (0..self.paths.len()).collect();
        order.sort_by_key(|&file| (!self.searched[file], &self.paths[file]));
        let mut place = vec![0; order.len()];
        order.iter().enumerate().for_each(|(new, &old)| place[old] = new);
        let group = |name: String, files: Vec<usize>| {
            let mut files: Vec<usize> = files.into_iter().map(|file| place[file]).collect();
            files.sort_unstable();
            files.dedup();
            Group { name, files }
        };
        let paths = order.iter().map(|&file| self.paths[file].clone()).collect();
        let classes = self.classes.into_iter().map(|(name, files)| group(name, files)).collect();
        let mut set = TestSet::of_groups(table, truth, paths, classes);
        set.searched = self.searched.iter().filter(|&&searched| searched).count();

        let mut answers = BTreeMap::<usize, Vec<usize>>::new();
        for ([query, picture], _) in self.verdicts.into_iter().filter(|(_, verdict)| verdict.0) {
            let own = self.searched[query].then_some(query);
            answers.entry(place[query]).or_insert_with(|| own.into_iter().collect()).push(picture);
        }
        for (file, files) in answers {
            set.queries.push(Query { file, group: set.groups.len() });
            set.groups.push(group(String::new(), files));
        }
        set
    }
}

fn verdict(cell: &str) -> Result<bool, Fault> {
    let word = cell.nfkc().collect::<String>().to_lowercase();
    match (word.as_str(), word.replace(',', ".").parse::<f64>()) {
        ("yes" | "y" | "true" | "x" | "relevant", _) => Ok(true),
        ("no" | "n" | "false" | "" | "irrelevant", _) => Ok(false),
        (_, Ok(grade)) if grade.is_finite() => Ok(grade > 0.0),
        _ => Err(format!("{cell:?} does not say whether a picture is relevant: write 1 or 0")),
    }
}
