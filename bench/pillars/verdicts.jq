# From `hotpath report --json` on the variants, whose pillars are the arguments, to pillars.json.
def median: sort | .[(length - 1) / 2 | floor];
def hundredths: . * 100 | round / 100;
def entry: {name, wire_to_wire: .summary, echo, rounds, conditions};

# Rounds are paired. A gain counts if it is there in every round, and in the median one
# is a tenth at p50, or a half at p99, which is far noisier.
def gain($on; $off; $rank):
    [[$on.rounds, $off.rounds] | transpose[] | select(all) | .[0][$rank] / .[1][$rank]]
    | if length == 0 then {ratio: null, shown: false}
      else {ratio: (median | hundredths), shown: (max < 1 and median <= if $rank == "p50" then 0.9 else 0.5 end)} end;

[.series[:-1], $ARGS.positional] as [$series, $sets]
| [range($series | length) as $i | {pillars: ($sets[$i] / " ")} + ($series[$i] | entry)] as $runs
| def run_of($pillars): $runs[] | select(.pillars == $pillars);
  ($runs | max_by(.pillars | length)) as $all
| [range($all.pillars | length) as $i | $all.pillars[$i] as $name
    | {name: $name,
       added: gain(run_of($all.pillars[:$i + 1]); run_of($all.pillars[:$i]); "p50"),
       last: gain($all; run_of($all.pillars - [$name]); "p50"),
       added_p99: gain(run_of($all.pillars[:$i + 1]); run_of($all.pillars[:$i]); "p99")}
    | .buys = (.added.shown or .last.shown or .added_p99.shown)] as $verdicts
| {format: "hotpath-pillars", version: 1, runs: $runs, apart: [.series[-1] | entry], verdicts: $verdicts,
   notes: (["All five pillars take \(gain($all; $runs[0]; "p50").ratio) of the untuned time at p50, in the median round."]
       + [$verdicts[] | "\(.name) \(if .added.shown or .last.shown then "helps" elif .buys then "helps the tail" else "buys nothing that this host can show" end): "
           + "added in turn, it takes p50 to \(.added.ratio) and p99 to \(.added_p99.ratio) of what they were; added last, p50 to \(.last.ratio)."]
       + ["A pillar helps if one of those is below 1 in every round, and in the median round at most 0.9 for p50 or 0.5 for p99; smaller gains are lost in the noise between runs."
           + if ($all.rounds | length) < 5 then " With under five rounds, chance often does that too." else "" end,
          "All but the last ran on one veth pair, where each send is a system call. That is no NIC figure."])}
