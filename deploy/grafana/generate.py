"""Writes Grafana's dashboard and alert rules; with --check, fails if the files are out of date.

Both are built from Grafana's own schema classes (grafana-foundation-sdk), so mypy checks every
field and value against the published schema. The alert rules are those of Prometheus.
"""

import json
import sys
from pathlib import Path
from typing import Any

import yaml
from grafana_foundation_sdk.builders import (
    common,
    dashboard,
    heatmap,
    prometheus,
    stat,
    statetimeline,
    timeseries,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import alerting
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as schema
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

HERE = Path(__file__).parent
SOURCE = schema.DataSourceRef(type_val="prometheus", uid="${source}")
# The uid in datasources/prometheus.yml. Alert rules cannot use a variable.
ALERT_SOURCE = "prometheus"
JOB = 'job="$job"'
STATES = [("insufficient_data", "text"), ("ok", "green"), ("warning", "yellow"), ("alarm", "red")]
STATE = " or ".join(
    f'{rank} * (max(phishd_drift_state{{{JOB},state="{name}"}}) == 1)'
    for rank, (name, _) in reversed(list(enumerate(STATES)))
)

BOUNDED = ["estimate", "lower_bound", "upper_bound"]
# With no evidence the upper bound is 100%, which would flatten the rest.
KNOWN = " <= 0.5"
TARGET = (f"max(phishd_fpr_target{{{JOB}}})", "target")

Series = list[tuple[str, str]]


def query(expr: str, legend: str = "", ref: str = "A") -> prometheus.Dataquery:
    return prometheus.Dataquery().expr(expr).legend_format(legend).ref_id(ref)


def per_second(counter: str, label: str) -> tuple[str, str]:
    expr = f"sum by ({label}) (rate({counter}{{{JOB}}}[$__rate_interval]))"
    return expr, f"{{{{{label}}}}}"


def counted(*names: str) -> Series:
    rate = f"sum(rate(phishd_%s_total{{{JOB}}}[$__rate_interval]))"
    return [(rate % name, name.replace("_", " ")) for name in names]


def named(values: list[tuple[str, str]]) -> list[schema.ValueMapping]:
    """Shows 0, 1, 2... as these words in these colours."""
    results = {
        str(number): schema.ValueMappingResult(text=text, color=colour)
        for number, (text, colour) in enumerate(values)
    }
    return [schema.ValueMap(options=results)]


def figure(title: str, expr: str, about: str) -> stat.Panel:
    return (
        stat.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .with_target(query(expr).instant())
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .color_scheme(
            dashboard.FieldColor().mode(schema.FieldColorModeId.FIXED).fixed_color("text")
        )
        .span(4)
        .height(4)
    )


def graph(title: str, unit: str, about: str, series: Series) -> timeseries.Panel:
    panel = (
        timeseries.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .unit(unit)
        .min(0)
        .legend(common.VizLegendOptions().show_legend(True).placement(style.LegendPlacement.BOTTOM))
        .span(8)
        .height(8)
    )
    for ref, (expr, legend) in zip("ABCDEF", series):
        panel.with_target(query(expr, legend, ref))
    return panel


def with_bounds(title: str, about: str, rates: list[str], others: Series) -> timeseries.Panel:
    series = [*zip(rates, ["estimate", "lower bound", "upper bound"]), *others]
    band = [
        schema.DynamicConfigValue("custom.fillBelowTo", "lower bound"),
        schema.DynamicConfigValue("custom.fillOpacity", 15),
    ]
    return graph(title, "percentunit", about, series).override_by_name("upper bound", band)


def rate_with_bounds(evidence: str, title: str, about: str) -> timeseries.Panel:
    chosen = f'{{{JOB},evidence="{evidence}"}}'
    rates = [f"job_evidence:phishd_fpr_{name}:max{chosen}" for name in BOUNDED]
    rates[2] += KNOWN
    others = [(f"max(phishd_fpr_since_rise{chosen})", "since the rise"), TARGET]
    return with_bounds(title, about, rates, others)


def overview(board: dashboard.Dashboard) -> None:
    day = f'increase(phishd_messages_total{{{JOB},verdict=~"%s"}}[1d])'
    board.with_panel(
        figure("State", STATE, "`phishd status` gives the reason and the next step.").mappings(
            named(STATES)
        )
    ).with_panel(
        figure(
            "Protection",
            f"max(phishd_protection_active{{{JOB}}})",
            "While it is on, reject and quarantine fall back to headers.",
        ).mappings(named([("off", "green"), ("on", "red")]))
    ).with_panel(
        figure("Waiting for review", f"max(phishd_audit_pending{{{JOB}}})", "Run `phishd review`.")
    )
    for title, verdicts in [("Messages", ".+"), ("Flagged", "phish"), ("Unscored", "unscored")]:
        board.with_panel(figure(title, f"round(sum({day % verdicts}))", "In the last 24 hours."))
    board.with_panel(
        statetimeline.Panel()
        .title("State over time")
        .datasource(SOURCE)
        .with_target(query(STATE, "state"))
        .mappings(named(STATES))
        .span(24)
        .height(4)
    )


def whole_site(board: dashboard.Dashboard) -> None:
    site, misses = (
        [f"max(phishd_{rate}_{name}{{{JOB}}})" for name in BOUNDED]
        for rate in ("site_fpr", "miss_rate")
    )
    site[2] += KNOWN
    guides = [(f"max(phishd_miss_rate_{name}{{{JOB}}})", name) for name in ("expected", "limit")]
    flips = [
        (
            f'sum(increase(phishd_shadow_total{{{JOB},mail="all",verdict="{live}",shadow="{own}"}}[1h]))',
            legend,
        )
        for live, own, legend in [
            ("clean", "phish", "newly flagged"),
            ("phish", "clean", "newly clean"),
        ]
    ]
    board.with_row(dashboard.Row("The whole site")).with_panel(
        with_bounds("False alarms", "All legitimate mail. It takes audit labels.", site, [TARGET])
    ).with_panel(
        with_bounds("Missed phishing", "By the audit, and on held-out phishing.", misses, guides)
    ).with_panel(graph("Model in shadow", "short", "Verdicts an hour that it would change.", flips))


def false_alarms(board: dashboard.Dashboard) -> None:
    board.with_row(dashboard.Row("False-positive rate, with 95% bounds"))
    for evidence, title, about in [
        ("reply", "Replies", "Answers to mail that we sent."),
        ("correspondent", "Correspondents", "Authenticated senders to whom we have written."),
        ("regular", "Regular senders", "Their flagged mail counts until it is labelled phishing."),
        ("audit", "Audit", "A random sample of all mail, labelled in `phishd review`."),
    ]:
        board.with_panel(rate_with_bounds(evidence, title, about))
    known = f"sum by (evidence) (max by (evidence, verdict) (phishd_evidence_messages{{{JOB}}}))"
    stale = f"max by (evidence) (phishd_evidence_stale_messages{{{JOB}}})"
    reports = f"sum by (label, outcome) (increase(phishd_feedback_total{{{JOB}}}[1h]))"
    board.with_panel(
        graph("Evidence", "short", "Legitimate messages in the window.", [(known, "{{evidence}}")])
    ).with_panel(
        graph("Stale evidence", "short", "From before a change.", [(stale, "{{evidence}}")])
    ).with_panel(
        graph(
            "Flag rate",
            "percentunit",
            "A phishing wave raises it just as false alarms do.",
            [(f"job:phishd_flagged:ratio_rate1h{{{JOB}}}", "flagged")],
        )
    ).with_panel(
        graph(
            "Reports an hour", "short", "From users.", [(reports, "{{label}}, {{outcome}}")]
        ).span(16)
    )


def postmaster(board: dashboard.Dashboard) -> None:
    waiting = [
        (f"max(phishd_reported_waves{{{JOB}}})", "reported waves"),
        (f'max(phishd_rules{{{JOB},effect="stolen"}})', "stolen accounts"),
    ]
    hits = [per_second("phishd_rule_hits_total", "effect")]
    outgoing = [per_second("phishd_outgoing_total", "verdict")]
    board.with_row(dashboard.Row("Rules, waves and outgoing mail")).with_panel(
        graph("Waiting for you", "short", "See `phishd waves` and `phishd rules`.", waiting)
    ).with_panel(graph("Rules", "mps", "Verdicts that a rule gave.", hits)).with_panel(
        graph("Outgoing mail", "mps", "It is in none of the incoming rates.", outgoing)
    )
    lists = [
        (f"min(phishd_block_list_entries{{{JOB}}})", "entries"),
        (f"max(phishd_block_lists_failed{{{JOB}}})", "unreadable files"),
    ]
    actions = [per_second("phishd_actions_total", "action")]
    sure = [(f"max by (evidence) (phishd_sure_fpr_estimate{{{JOB}}})", "{{evidence}}")]
    board.with_panel(graph("Block lists", "short", "On the worst host.", lists)).with_panel(
        graph("Actions", "mps", "What was done to phishing.", actions)
    ).with_panel(
        graph("Second threshold", "percentunit", "Legitimate mail above `sure_threshold`.", sure)
    )


def scoring(board: dashboard.Dashboard) -> None:
    results = [per_second("phishd_dmarc_total", "result")]
    resolvers = [(f"phishd_resolver_up{{{JOB}}}", "{{instance}}")]
    partial = counted("limited", "helper_failures", "busy")
    facts = [(f"max by (pool) (phishd_memory_facts{{{JOB}}})", "{{pool}}")]
    board.with_row(dashboard.Row("Senders and documents"))
    for title, unit, about, series in [
        ("DMARC", "mps", "`unknown` is a failed look-up.", results),
        ("Name server", "bool", "While it is down, phishing gets headers only.", resolvers),
        ("Read in part", "mps", "`limited` includes the other two.", partial),
        ("Memory of senders", "short", "Facts in each pool.", facts),
    ]:
        board.with_panel(graph(title, unit, about, series).span(6))


def service(board: dashboard.Dashboard) -> None:
    messages = [
        (f"job_verdict:phishd_messages:rate5m{{{JOB}}}", "{{verdict}}"),
        per_second("phishd_skipped_total", "reason"),
    ]
    faults = [
        per_second("phishd_unscored_total", "cause"),
        *counted("connections_refused", "protocol_errors", "store_errors", "monitor_dropped"),
    ]
    scores = f"sum by (le) (increase(phishd_score_bucket{{{JOB}}}[$__rate_interval]))"
    scan = [(f"job:phishd_scan_seconds:p99_rate5m{{{JOB}}}", "99th percentile")]
    connections = [(f"phishd_connections{{{JOB}}}", "{{instance}}")]
    board.with_row(dashboard.Row("Service")).with_panel(
        graph("Messages", "mps", "By verdict, and by the reason for skipping.", messages)
    ).with_panel(
        heatmap.Panel()
        .title("Scores")
        .datasource(SOURCE)
        .with_target(query(scores, "{{le}}").format(PromQueryFormat.HEATMAP))
        # The counts are in buckets already. Without options, Grafana buckets them again.
        .calculate(False)
        .rows_frame(heatmap.RowsHeatmapOptions().layout(style.HeatmapCellLayout.LE))
        .span(16)
        .height(8)
    ).with_panel(graph("Scan time", "s", "Look-ups, parsing and scoring.", scan)).with_panel(
        graph("Connections", "short", "Open milter connections.", connections)
    ).with_panel(graph("Faults", "ops", "None of them stops mail.", faults))


def build_dashboard() -> schema.Dashboard:
    board = (
        dashboard.Dashboard("phishd")
        .uid("phishd")
        .tags(["phishd", "mail"])
        .time("now-7d", "now")
        .refresh("1m")
        .with_variable(dashboard.DatasourceVariable("source").label("Source").type("prometheus"))
        .with_variable(
            dashboard.QueryVariable("job")
            .label("Job")
            .datasource(SOURCE)
            .query("label_values(phishd_build_info, job)")
            .refresh(schema.VariableRefresh.ON_DASHBOARD_LOAD)
        )
    )
    for section in (overview, whole_site, false_alarms, postmaster, scoring, service):
        section(board)
    return board.build()


def alert_rule(rule: dict[str, Any]) -> dict[str, object]:
    # Prometheus fires on any result, and Grafana only on one that is not zero.
    model = query(f"({rule['expr']}) * 0 + 1").instant().build()
    period = alerting.RelativeTimeRange(from_val=600, to=0)
    fields = alerting.Rule(
        uid=rule["alert"],
        title=rule["alert"],
        condition="A",
        data=[
            alerting.Query(
                ref_id="A", datasource_uid=ALERT_SOURCE, model=model, relative_time_range=period
            )
        ],
        for_val=rule["for"],
        no_data_state="OK",
        exec_err_state="Error",
        labels=rule["labels"],
        annotations=rule["annotations"],
    ).to_json()
    # A provisioning file gives these once, in the group.
    return {key: fields[key] for key in fields.keys() - {"folderUID", "orgID", "ruleGroup"}}


def build_alerts() -> dict[str, object]:
    groups = []
    for group in yaml.safe_load((HERE / "../prometheus/phishd.rules.yml").read_text())["groups"]:
        if rules := [alert_rule(rule) for rule in group["rules"] if "alert" in rule]:
            groups.append(
                {"name": group["name"], "folder": "phishd", "interval": "1m", "rules": rules}
            )
    return {"apiVersion": 1, "groups": groups}


def main() -> None:
    for folder, content in [("dashboards", build_dashboard()), ("alerting", build_alerts())]:
        path = HERE / folder / "phishd.json"
        text = json.dumps(content, cls=JSONEncoder, indent=1, sort_keys=True) + "\n"
        if sys.argv[1:] != ["--check"]:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path} is out of date; run {sys.argv[0]}")


if __name__ == "__main__":
    main()
