# Draws Google Benchmark reports as an SVG bar chart: for each case, the best peer's median time
# over Weft's. Runs are named CASE/IMPLEMENTATION[/ARGUMENT...]. A peer is any implementation whose
# name neither starts with "weft" nor matches $ignore. $cases picks the cases. Weft's
# arguments are part of the case, and any further ones of a peer only tell its forms apart.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

def is_setting: test("^((real|manual|process)_time$|(min_(warmup_)?time|iterations|repeats):)");

def runs:
  .[].benchmarks[]
  | select((.error_occurred or .skipped | not) and (.aggregate_name // "median") == "median")
  | (.run_name / "/" | map(select(is_setting | not))) as $words
  | select($words[1])
  | {
      words: ($words | del(.[1])),
      implementation: $words[1],
      time: (.real_time * {ns: 1, us: 1e3, ms: 1e6, s: 1e9}[.time_unit])
    };

def bars:
  [runs]
  | group_by([.words, .implementation])
  | map(.[0] + {time: map(.time) | median})
  | (.[] | select(.implementation == "weft")) as $weft
  | ($weft.words | join("/") | select(test($cases))) as $case
  | ($weft.words | length) as $shared
  | map(select(.words[:$shared] == $weft.words))
  | map(select(.implementation | startswith("weft") or test($ignore) | not))
  | min_by(.time) // empty
  | {$case, peer: ([.implementation] + .words[$shared:] | join("/")), ratio: (.time / $weft.time)};

# Cut, not rounded, so that a figure never flatters. The worst loss still shows two digits.
def figure: pow(10; [1 - (log10 | floor), 0] | max) as $scale | . * $scale | floor / $scale;

def svg:
  length as $count
  | (40 + 24 * $count) as $bottom
  | (24 + 8 * (map(.case | length) | max)) as $left
  | ([.[].ratio, 1] | min | log10) as $low
  | ([.[].ratio, 2] | max | log10) as $high
  | def x: $left + 440 * (log10 - $low) / ($high - $low) | round;
  (1 | x) as $level
  | "<svg xmlns='http://www.w3.org/2000/svg' width='\($left + 680)' height='\($bottom + 28)'"
    + " font-family='sans-serif' font-size='13' fill='#1f2328'>",
    "<rect width='100%' height='100%' rx='6' fill='white'/>",
    "<text x='12' y='24' font-weight='bold'>Times as fast as the best peer (log scale)</text>",
    (pow(10; range($low | floor; $high + 1)) * (1, 2, 5) | select(log10 | . >= $low and . <= $high)
      | "<path d='M\(x) 36V\($bottom)' stroke='\(if . == 1 then "#1f2328" else "#d8dee4" end)'/>",
        "<text x='\(x)' y='\($bottom + 16)' text-anchor='middle'>\(. * 1000 | round / 1000)×</text>"),
    (range($count) as $row | .[$row] | (40 + 24 * $row) as $y | [$level, (.ratio | x)] as $ends
      | "<text x='\($left - 8)' y='\($y + 14)' text-anchor='end'>\(.case | @html)</text>",
        "<path d='M\($ends[0]) \($y)H\($ends[1])v18H\($ends[0])z'"
        + " fill='\(if .ratio < 1 then "#bc4c00" else "#0969da" end)'/>",
        "<text x='\(($ends | max) + 6)' y='\($y + 14)'>"
        + "\(.ratio | figure)× \(.peer | @html)</text>"),
    "</svg>";

[bars]
| if length == 0 then "no case was run by both weft and a peer\n" | halt_error(1) else . end
| sort_by(-.ratio)
| svg
