//! `--pages`: a child's output, put together again from the pages that it was read in.

use std::ops::{ControlFlow, Range};

use hf_base::flags::Size;
use hf_base::{Code, Failure, Json, Lines, Output, Record, Result, Status};
use hf_rpc::Id;

use crate::Consumer;

struct Page<'a> {
    session: Option<Id>,
    /// Its bytes' offsets in the stream.
    span: Range<u64>,
    text: Json<'a>,
    omitted: u64,
    eof: bool,
}

impl<'a> Page<'a> {
    /// `None` for a page of stderr.
    fn parse(record: &Record<'a>) -> Result<Option<Self>> {
        let [id, stream, offset, next, bytes, omitted, text, eof, error, encoding] = record
            .members([
                "id",
                "stream",
                "offset",
                "next",
                "bytes",
                "omittedBytes",
                "text",
                "eof",
                "error",
                "encoding",
            ])?;
        if let Some(upstream) = error.and_then(Failure::from_error_member) {
            return Err(upstream);
        }
        if stream.is_some_and(|stream| stream.is("stderr")) {
            return Ok(None);
        }
        if encoding.is_some_and(|encoding| encoding.is("base64")) {
            return Err(record.malformed("the page is in base64; read it as text"));
        }
        let [offset, next, bytes, omitted] =
            [offset, next, bytes, omitted].map(|number| number.and_then(Json::as_u64));
        let span = text.filter(|text| text.is_string()).and_then(|text| {
            let bytes = bytes.unwrap_or_else(|| text.text().len() as u64);
            // After a loss, `offset` may be the one that was asked for. `next` is never in doubt.
            let next = next.or(offset.and_then(|offset| offset.checked_add(bytes)))?;
            Some(next.checked_sub(bytes)?..next)
        });
        let (Some(span), Some(text)) = (span, text) else {
            return Err(record.malformed("not a page: expected offset, next, bytes and text"));
        };
        let (session, eof) = (id.map(Id::of), eof.is_some_and(Json::is_true));
        Ok(Some(Page { session, span, text, omitted: omitted.unwrap_or(0), eof }))
    }

    /// Its bytes from `offset` on. `None` if the text does not tell what they were.
    fn bytes_from(&self, offset: u64) -> Option<Vec<u8>> {
        let text = self.text.text();
        let known = usize::try_from(offset.saturating_sub(self.span.start)).ok()?;
        if text.len() as u64 == self.span.end - self.span.start {
            return text.as_bytes().get(known..).map(Vec::from);
        }
        // The reader replaced bytes that did not decode. Put back one that does not either,
        // so that its line is refused and the others are kept.
        let pieces: Vec<_> = text.split(char::REPLACEMENT_CHARACTER).map(str::as_bytes).collect();
        (known == 0 && pieces.len() > 1).then(|| pieces.join(&0xff))
    }
}

/// Joins the text of consecutive pages, and cuts it into records again.
pub struct PageJoiner {
    limit: Size,
    lines: Lines,
    session: Option<Id>,
    /// From the start of the first page to the end of the furthest.
    read: Option<Range<u64>>,
    gap: Option<Failure>,
    has_ended: bool,
}

impl PageJoiner {
    /// `limit` is that of one record.
    pub fn new(limit: Size) -> Self {
        let lines = Lines::new(limit);
        PageJoiner { limit, lines, session: None, read: None, gap: None, has_ended: false }
    }

    /// Hands `consumer` each line that this page completes.
    pub fn take(
        &mut self,
        record: &Record<'_>,
        consumer: &mut impl Consumer,
        out: &mut Output,
    ) -> Result<ControlFlow<()>> {
        let Some(page) = Page::parse(record)? else { return Ok(ControlFlow::Continue(())) };
        self.append(&page).map_err(|failure| record.locate(failure))?;
        if let Some(gap) = &self.gap
            && !consumer.survives_gaps()
        {
            return Err(record.locate(gap.clone()));
        }
        const PLACE: &str = "in the pages' text";
        while let Some(line) = self.lines.next_line() {
            let inner = line
                .map_err(|failure| failure.at(PLACE))
                .and_then(|line| line.into_record(Some(PLACE)));
            if consumer.take(inner, out)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn append(&mut self, page: &Page<'_>) -> Result<()> {
        if let Some(session) = &page.session
            && self.session.get_or_insert_with(|| session.clone()) != session
        {
            return Err(Failure::bad_data(format_args!("a page of another session, {session}")));
        }
        let origin = page.span.start.saturating_sub(page.omitted);
        let read = self.read.clone().unwrap_or(origin..origin);
        if page.span.start < read.start {
            return Err(
                Failure::bad_data("a page from before the first").advising("give them in order")
            );
        }
        if page.span.start > read.end {
            self.lose(read.end..page.span.start);
        }
        if page.span.end > read.end {
            match page.bytes_from(read.end) {
                Some(bytes) => self.lines.push(&bytes),
                None => self.lose(read.end.max(page.span.start)..page.span.end),
            }
        }
        self.read = Some(read.start..read.end.max(page.span.end));
        if page.eof {
            self.has_ended = true;
            self.lines.close();
        }
        Ok(())
    }

    /// Drops the line that was begun. Its end comes as a line of its own, which cannot parse.
    fn lose(&mut self, Range { start, end }: Range<u64>) {
        self.lines = Lines::new(self.limit);
        let message = format_args!(
            "the pages have a gap: bytes {start} to {end} are missing; read sooner, or keep more"
        );
        self.gap.get_or_insert(Failure::new(Status::BadData, Code::Gap, message));
    }

    /// Why a reply may be missing from them, unless the stream was read whole.
    pub fn why_incomplete(self) -> Option<Failure> {
        let Some(read) = self.read else {
            return Some(Failure::new(
                Status::BadData,
                Code::EmptyInput,
                "the input has no page of stdout",
            ));
        };
        let message = format!("no reply yet; add the page from offset {} to these", read.end);
        self.gap.or((!self.has_ended).then(|| Failure::new(Status::NotYet, Code::NotYet, message)))
    }
}
