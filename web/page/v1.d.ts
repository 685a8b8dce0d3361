// The page's names for the JSON types of `podberth.v1`, which `npm run lint` generates from the protos.

import type { MessageJsonType } from "@bufbuild/protobuf";
import type * as advisor from "../generated/podberth/v1/advisor_pb.js";
import type * as cost from "../generated/podberth/v1/cost_pb.js";
import type * as difference from "../generated/podberth/v1/difference_pb.js";
import type * as finding from "../generated/podberth/v1/finding_pb.js";
import type * as fix from "../generated/podberth/v1/fix_pb.js";
import type * as growth from "../generated/podberth/v1/growth_pb.js";
import type * as history from "../generated/podberth/v1/history_pb.js";
import type * as incident from "../generated/podberth/v1/incident_pb.js";
import type * as object from "../generated/podberth/v1/object_pb.js";
import type * as overview from "../generated/podberth/v1/overview_pb.js";
import type * as placement from "../generated/podberth/v1/placement_pb.js";
import type * as snapshot from "../generated/podberth/v1/snapshot_pb.js";
import type * as trend from "../generated/podberth/v1/trend_pb.js";
import type * as whatIf from "../generated/podberth/v1/what_if_pb.js";

/** Protobuf's JSON leaves out a field that has its default value. These never have it where the page reads them. */
type AlwaysSet =
  | "after"
  | "allocatable"
  | "aspect"
  | "before"
  | "cluster"
  | "code"
  | "finding"
  | "format"
  | "group"
  | "key"
  | "message"
  | "metric"
  | "name"
  | "node"
  | "operator"
  | "outcome"
  | "pod"
  | "resource"
  | "seenAt"
  | "severity"
  | "since"
  | "snapshot"
  | "source"
  | "start"
  | "state"
  | "step"
  | "subject"
  | "summary"
  | "takenAt"
  | "text"
  | "time"
  | "topic"
  | "until"
  | "verdict"
  | "verdictAfter"
  | "verdictBefore"
  | "workload";

/** A message as the server sends it: with those fields, and with finite numbers. */
type Sent<T> = T extends (infer Item)[]
  ? Sent<Item>[]
  : T extends object
    ? Fields<string extends keyof T ? T : T & Required<Pick<T, keyof T & AlwaysSet>>>
    : Exclude<T, "NaN" | "Infinity" | "-Infinity">;
type Fields<T> = { [Field in keyof T]: Sent<T[Field]> };

/** At a past time, a cluster may have no snapshot yet. */
export type Cluster = Partial<Sent<advisor.ClusterJson>> & { name: string };
export type Cost = Sent<cost.CostJson>;
export type Difference = Sent<difference.DifferenceJson>;
export type Fact = Sent<growth.NodeFactJson>;
export type Finding = Sent<finding.FindingJson>;
export type FindingLife = Sent<history.FindingLifeJson>;
export type Fix = Sent<fix.FixJson>;
export type Forecast = Sent<trend.ForecastJson>;
export type Gap = Sent<placement.GapJson>;
export type Group = Sent<placement.GroupJson>;
export type GroupFit = Sent<overview.GroupFitJson>;
export type GroupSummary = Sent<overview.GroupSummaryJson>;
export type Impact = Sent<whatIf.ImpactJson>;
export type Incident = Sent<incident.IncidentJson>;
export type IncidentTurn = Sent<incident.IncidentTurnJson>;
export type Placement = Sent<placement.PlacementJson>;
export type Placements = Sent<advisor.PlaceResponseJson>;
export type Ref = Sent<object.ObjectRefJson>;
export type Regression = Sent<history.RegressionJson>;
export type Series = Sent<trend.TrendSeriesJson>;
export type Skipped = Sent<snapshot.SkippedClusterJson>;
export type Snapshot = Sent<snapshot.SnapshotJson>;
export type Trend = Sent<history.TrendResponseJson>;
export type Workload = Sent<overview.WorkloadSummaryJson>;

type Named<Service extends string, Methods> = {
  [Name in keyof Methods & string as `${Service}/${Capitalize<Name>}`]: Methods[Name];
};
type Methods = Named<"AdvisorService", (typeof advisor.AdvisorService)["method"]> &
  Named<"HistoryService", (typeof history.HistoryService)["method"]>;

/** By the call's name, such as `AdvisorService/Place`. */
export type Responses = { [Name in keyof Methods]: Sent<MessageJsonType<Methods[Name]["output"]>> };
