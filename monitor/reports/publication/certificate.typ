#let doc = json(bytes(sys.inputs.document))
#let blue = rgb("#1f5f99")
#let muted = rgb("#566273")

#set document(title: doc.title)
#set text(font: json(bytes(sys.inputs.fonts)), size: 12pt, fill: rgb("#1d2733"))
#set page(
  paper: "a4",
  flipped: true,
  margin: (x: 32mm, top: 24mm, bottom: 30mm),
  background: rect(width: 100% - 20mm, height: 100% - 20mm, stroke: 2pt + blue, inset: 2mm, {
    rect(width: 100%, height: 100%, stroke: 0.5pt + blue)
  }),
  footer: align(center, text(size: 8pt, fill: muted, doc.footer)),
)
#set align(center + horizon)
#show heading: set text(size: 22pt)
#show heading: set block(above: 1em, below: 1em)

#text(fill: blue, tracking: 0.1em, weight: "bold", upper(doc.subtitle))
#block(above: 1.6em, below: 1.6em, text(size: 30pt, doc.title))
#line(length: 30%, stroke: blue)

#for part in doc.blocks {
  if part.kind == "heading" {
    heading(part.text)
  } else if part.kind == "paragraph" {
    block(above: 1.5em, part.text)
  } else if part.kind == "table" {
    block(above: 3em, below: 3em, grid(
      columns: part.columns.len(),
      column-gutter: 4em,
      row-gutter: 0.8em,
      ..part.columns.map(name => text(size: 9pt, fill: muted, name)),
      ..part.rows.flatten(),
    ))
  } else if part.kind == "callout" {
    text(size: 9pt, fill: muted, part.text)
  }
}
