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
#set text(font: "DejaVu Sans", size: 9pt, fill: rgb("#1d2733"))
#set par(leading: 0.7em)
#set page(paper: "a4", margin: (x: 18mm, y: 20mm), footer: context {
  set text(size: 7.5pt, fill: muted)
  grid(columns: (1fr, auto), gutter: 2em, doc.footer, counter(page).display("1 / 1", both: true))
})
#show heading: set text(size: 11.5pt)
#show heading: set block(above: 1.7em, below: 0.9em)

#text(size: 8pt, fill: tones.info.at(0), tracking: 0.1em, weight: "bold")[STAINWATCH]
#block(above: 1em, below: 1em, text(size: 17pt, weight: "bold", doc.title))
#text(fill: muted, doc.subtitle)
#line(length: 100%, stroke: rule)

#for part in doc.blocks {
  if part.kind == "heading" {
    heading(part.text)
  } else if part.kind == "paragraph" {
    par(part.text)
  } else if part.kind == "callout" {
    let (edge, fill) = tones.at(part.tone)
    block(width: 100%, inset: 9pt, fill: fill, stroke: (left: 2.5pt + edge), part.text)
  } else if part.kind == "bullets" {
    list(..part.items)
  } else if part.kind == "table" {
    set text(size: if part.columns.len() > 6 { 7pt } else { 8pt })
    if part.caption != "" { block(sticky: true, below: 0.6em, text(fill: muted, part.caption)) }
    block(breakable: part.rows.len() > 12, table(
      columns: part.columns.len(),
      inset: (x: 5pt, y: 4pt),
      stroke: (_, y) => (bottom: if y == 0 { 0.8pt + muted } else { 0.4pt + rule }),
      table.header(..part.columns.map(strong)),
      ..part.rows.flatten(),
    ))
  } else if part.kind == "chart" {
    block(breakable: false, {
      image(bytes(part.svg), format: "svg", alt: part.caption)
      text(size: 8pt, fill: muted, part.caption)
    })
  }
}
