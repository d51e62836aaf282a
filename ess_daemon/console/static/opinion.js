// The image opinion: shown only beside the very answer that it was paired with.

import { $, setText } from "./dom.js";
import { WORDS, count } from "./words.js";

const DEFINITE = ["neoplastic", "non-neoplastic"];

function belongs(opinion, answer, status) {
  return (
    opinion?.finding &&
    answer?.verdict &&
    status?.mode === "diagnose" &&
    ["journal", "boot", "procedure", "lesion", "seq"].every((key) => opinion[key] === answer[key])
  );
}

export function drawOpinion(opinion, answer, status) {
  const finding = belongs(opinion, answer, status) ? opinion.finding : null;
  const isDefinite = DEFINITE.includes(finding?.call);
  const disagrees =
    isDefinite && DEFINITE.includes(answer.verdict) && finding.call !== answer.verdict;
  $("#opinion").hidden = !finding;
  $("#opinion").classList.toggle("disagrees", disagrees);
  setText($("#opinion small"), finding ? `Image opinion, ${count(finding.images, "still")}` : "");
  setText($("#opinion b"), isDefinite ? WORDS[finding.call] : finding ? "No call" : "");
  setText($("#opinion em"), disagrees ? "≠ Disagrees" : "");
}
