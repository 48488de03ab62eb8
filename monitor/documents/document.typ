#let doc = json(bytes(sys.inputs.document))
#let muted = rgb("#566273")
#let rule = rgb("#d5dbe3")
#let tones = (
  info: (rgb("#1f5f99"), rgb("#eef4fa")),
  good: (rgb("#1b6e4b"), rgb("#ecf6f0")),
  warning: (rgb("#b45309"), rgb("#fdf5e7")),
  bad: (rgb("#b3261e"), rgb("#fceeed")),
)

#set document(title: doc.title, date: none) // the same report gives the same bytes
#set text(font: json(bytes(sys.inputs.fonts)), size: 8.5pt, fill: rgb("#1d2733"))
#set par(leading: 0.65em)
#set page(paper: "a4", margin: (x: 18mm, y: 17mm), footer: context {
  set text(size: 7.5pt, fill: muted)
  grid(columns: (1fr, auto), gutter: 2em, doc.footer, counter(page).display("1 / 1", both: true))
})
#show heading: set text(size: 11pt)
#show heading: set block(above: 1.3em, below: 0.7em)

// A link or a file's name can be wider than its place, and would run off the page.
#let wrapped(too-long, words) = if words.contains(too-long) {
  show too-long: run => run.text.clusters().chunks(10).map(array.join).join(box())
  words
} else { words }
#let on-page = wrapped.with(regex("\\S{80,}")) // a checksum stays whole
#let in-cell = wrapped.with(regex("\\S{31,}"))

#let ruled(columns, rows, inset) = table(
  columns: columns.len(),
  inset: inset,
  stroke: (_, y) => (bottom: if y == 0 { 0.8pt + muted } else { 0.4pt + rule }),
  table.header(..columns.map(strong)),
  ..rows.flatten(),
)
#let caption(part) = if part.caption != "" { block(sticky: true, below: 0.6em, text(fill: muted, part.caption)) }

// A long listing is set smaller, and in as many runs side by side as the page has room for.
#let listing(part) = layout(page => {
  let long = part.rows.len() > 12
  let gutter = 6pt
  let run(rows) = {
    set text(size: if long { 6.8pt } else { 8pt })
    ruled(part.columns, rows, if long { (x: 2.2pt, y: 2.4pt) } else { (x: 5pt, y: 3.2pt) })
  }
  let room = calc.floor((page.width + gutter) / (measure(run(part.rows)).width + gutter))
  let runs = if long { calc.max(room, 1) } else { 1 }
  grid(columns: runs, column-gutter: gutter, ..part.rows.chunks(calc.ceil(part.rows.len() / runs)).map(run))
})

#text(size: 8pt, fill: tones.info.at(0), tracking: 0.1em, weight: "bold")[STAINWATCH]
#block(above: 1em, below: 1em, text(size: 15pt, weight: "bold", doc.title))
#text(fill: muted, doc.subtitle)
#line(length: 100%, stroke: rule)

#for (position, part) in doc.blocks.enumerate() {
  if part.kind == "heading" {
    heading(part.text)
  } else if part.kind == "paragraph" {
    // Words that introduce pictures go to the next page with them.
    let next = doc.blocks.at(position + 1, default: none)
    if next != none and next.kind == "pictures" { block(sticky: true, par(part.text)) } else { par(on-page(part.text)) }
  } else if part.kind == "callout" {
    let (edge, fill) = tones.at(part.tone)
    block(width: 100%, inset: 8pt, spacing: 0.8em, fill: fill, stroke: (left: 2.5pt + edge), on-page(part.text))
  } else if part.kind == "bullets" {
    list(..part.items.map(on-page))
  } else if part.kind == "table" {
    set text(size: if part.columns.len() > 6 { 7pt } else { 8pt })
    caption(part)
    // A short table stays on one page. One with long notes may not fit on any.
    let typed = json.encode(part.rows, pretty: false)
    let is_long = part.rows.len() + typed.matches("\\n").len() > 12 or typed.len() > 2500
    // Looking in each cell would slow every report.
    let has-long-run = typed.contains(regex("[^\\s\"]{31,}"))
    let rows = if has-long-run { part.rows.map(row => row.map(in-cell)) } else { part.rows }
    block(breakable: is_long, ruled(part.columns, rows, (x: 5pt, y: 4pt)))
  } else if part.kind == "listing" {
    caption(part)
    listing(part)
  } else if part.kind == "chart" {
    block(breakable: false, {
      image(bytes(part.svg), format: "svg", alt: part.caption)
      text(size: 8pt, fill: muted, part.caption)
    })
  } else if part.kind == "pictures" {
    let side = 70mm
    block(breakable: false, above: 1.2em, {
      strong(part.caption)
      if part.note != "" { block(above: 0.6em, text(size: 8pt, fill: muted, part.note)) }
      block(above: 0.6em, grid(
        columns: (side,) * part.pictures.len(),
        column-gutter: 4mm,
        row-gutter: 1.2mm,
        ..part.pictures.map(one => image("/" + one.name + ".jpg", width: side, height: side, fit: "contain", alt: one.alt)),
        ..part.pictures.map(one => text(size: 8pt, fill: muted, one.label)),
      ))
    })
  }
}
