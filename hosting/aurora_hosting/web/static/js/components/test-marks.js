// What tells a test of a draft from a real run. Each takes a run or a question.
import { h } from "../lib/dom.js";
import { notice } from "./layout.js";

export const testBadge = ({ is_test }) => is_test && h("span.badge.warn", "Test");

export const testNotice = ({ is_test }) =>
  is_test &&
  notice("warn", [
    h("strong", "This is a test of a draft, and its effects are real. "),
    "It leaves the workflow's version, schedule and kept files alone, and raises no alert.",
  ]);
