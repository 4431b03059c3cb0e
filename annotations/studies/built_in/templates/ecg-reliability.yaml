name: ECG reliability
description: Heart rate and six categorical findings, asked several times at the provider's own temperature.
temperature: null
tasks:
  - slug: read
    name: Structured read
    dimension: ECG interpretation
    prompt: Read this 12-lead ECG.
    primary_metric: accuracy
    fields:
      - {slug: heart_rate, kind: number, unit: bpm, tolerance: 5, minimum: 0, maximum: 400, measure: rate}
      - {slug: rhythm, kind: choice, options: [regular, irregular], normal: regular}
      - {slug: axis, kind: choice, options: [normal, left, right], normal: normal}
      - slug: p_wave
        name: P wave
        kind: choice
        normal: normal
        options: [normal, {value: not_visible, synonyms: [absent]}, polymorphic]
      - {slug: qrs, name: QRS, kind: choice, options: [narrow, {value: wide, synonyms: [broad]}], normal: narrow}
      - slug: st_t
        name: ST/T
        kind: choice
        normal: normal
        options:
          - normal
          - {value: st_elevation, label: ST elevation}
          - {value: st_depression, label: ST depression}
          - {value: t_wave_inversion, label: T-wave inversion, synonyms: [inverted T waves, T waves inverted]}
          - not_assessable
      - slug: qtc
        name: QTc
        kind: choice
        normal: normal
        options: [normal, prolonged, {value: j_wave, label: J wave}, not_assessable]
