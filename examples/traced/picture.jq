# Draws a short trace as an SVG: jq -rf picture.jq TRACE

def colour: {task: "#3b76b8", span: "#d9822b", sleep: "#e4e4e4"}[.cat];
def tenths: . * 10 | round / 10;

.traceEvents
| (map(select(.name == "thread_name") | .args.name)) as $names
| (map(select(.cat == "park")) | [range(0; length; 2) as $i | .[$i] + {end: .[$i + 1].ts}]
   | group_by(.args.task)) as $parks
| (map(.ts + (.dur // 0) | numbers) | max) as $last
| ($names + ($parks | map("task #\(.[0].args.task) parked"))) as $rows
| (40 + 22 * ($rows | length)) as $bottom
| def x: 190 + 760 * . / $last | tenths;
  def y: 10 + 22 * .;
  def bar($row; $from; $to; $fill; $text; $ink):
    ([($to | x) - ($from | x), 0.6] | max | tenths) as $width
    | "<rect x='\($from | x)' y='\($row | y)' width='\($width)' height='18' fill='\($fill)'/>",
      if $width > 6.5 * ($text | length) + 4
      then "<text x='\(($from | x) + 3)' y='\(($row | y) + 13)' fill='\($ink)'>\($text | @html)</text>"
      else empty end;
  "<svg xmlns='http://www.w3.org/2000/svg' width='970' height='\($bottom)' font-family='sans-serif' font-size='11'>",
  "<rect width='100%' height='100%' fill='white'/>",
  ($rows | to_entries[] | "<text x='8' y='\((.key | y) + 13)'>\(.value | @html)</text>"),
  (.[] | select(.ph == "X")
   | bar(.tid - 1; .ts; .ts + .dur; colour; .name; if .cat == "sleep" then "#666" else "white" end)),
  ($parks | to_entries[] | (.key + ($names | length)) as $row | .value[]
   | bar($row; .ts; .end; "#cfe3c4"; .args.waits_for; "#234")),
  (.[] | select(.cat == "steal")
   | "<path d='M\(.ts | x) \((.tid - 1 | y) + 5)l-3.5 -7h7z' fill='#c02020'/>"),
  (pow(10; $last / 2 | log10 | floor) as $step | range(0; $last; $step)
   | "<text x='\(x)' y='\($bottom - 12)' fill='#666'>\(. / 1000) ms</text>"),
  "</svg>"
