# Turns a JSON report into workflow commands. Any string in it may come from the provider.

# GitHub shows this many annotations of each level for one step.
def most: 10;

def data($limit):
  (if length > $limit then .[:$limit] + "…" else . end)
  | gsub("%"; "%25") | gsub("\r"; "%0D") | gsub("\n"; "%0A") | gsub("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]"; " ")
  # The older form of a command is obeyed anywhere in a line.
  | gsub("##(?=(vso)?\\[)"; "# #");

def property: data(200) | gsub(":"; "%3A") | gsub(","; "%2C");

def bounded:
  if length <= most then .
  else .[:most - 1] + [{level: .[0].level, title: "inspect", lines: ["\(length - most + 1) more are in the summary."]}]
  end;

[
  if .reason then {level: "error", title: "inspect", lines: ["No verdict: \(.reason)"]}
  elif .incomplete then {level: "warning", title: "inspect", lines: ["Not everything was judged: \(.incomplete)"]}
  else empty
  end,
  (
    .checks[] | .name as $check | .findings[] | select(.known or .allowed | not)
    | {
        level: (if .level == "error" then "error" else "warning" end),
        title: ("\(.rule) in \($check)" + (if .subject then ", \(.subject)" else "" end)),
        lines: [.message, "Fix: \(.fix)", "Reproduce: \(.reproduce // empty)"]
      }
  ),
  (.baseline.stale // [] | .[] | {level: "error", title: "inspect", lines: ["Remove from the baseline: \(.)"]})
]
| group_by(.level)[] | bounded[]
| "::\(.level) title=\(.title | property)::\(.lines | map(data(1000)) | join("%0A"))"
