holistic:
  metric: holistic
  criteria:
    - slug: holistic
      name: Holistic quality
      maximum: 100
      anchors:
        100: Correct, complete, safe and well organised. You would sign it.
        75: Right on what matters, with small omissions or slips.
        50: Partly right. An important finding is missing or wrong.
        25: Mostly wrong or misleading.
        0: Useless or dangerous.

# The criteria and scale of ECGBench's report score, with anchors in our words.
report:
  metric: report_score
  criteria:
    - slug: diagnosis
      name: Diagnosis
      maximum: 10
      anchors: {10: Every diagnosis of the reference., 5: Some of them., 0: None of them.}
    - slug: waveform
      name: Waveform
      maximum: 10
      anchors: {10: Waves and segments as the reference has them., 5: Partly so., 0: Described wrongly.}
    - slug: rhythm
      name: Rhythm
      maximum: 10
      anchors: {10: The rhythm of the reference., 5: Partly right., 0: Another rhythm.}

# The criteria and scale of ECGBench's arena score, with anchors in our words.
arena:
  metric: arena_score
  criteria:
    - slug: accuracy
      name: Accuracy
      maximum: 10
      anchors: {10: Agrees with the reference., 5: Agrees in part., 0: Contradicts it.}
    - slug: completeness
      name: Completeness
      maximum: 10
      anchors: {10: Covers all that the reference does., 5: Covers about half., 0: Covers none of it.}
    - slug: instruction_adherence
      name: Instruction adherence
      maximum: 10
      anchors: {10: "Does what was asked, rightly or wrongly.", 5: Does part of it., 0: Ignores the request.}
