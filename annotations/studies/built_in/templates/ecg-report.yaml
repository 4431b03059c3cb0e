name: ECG reports
description: A structured read, diagnoses, and a report with key points. Two blind readers per case, settled by a senior.
instructions: |
  Read each ECG as you would in clinic. Your read is independent: nobody else's is shown to you.

  A **key point** is one fact that a good report must state, such as *Atrial fibrillation* or *Left axis deviation*.
  Mark it *critical* if missing it could harm the patient, and *negative* if it is a claim that must not be made.
shown_metadata: [age, sex]
tasks:
  - slug: read
    name: Structured read
    dimension: ECG interpretation
    prompt: Read this 12-lead ECG.
    primary_metric: accuracy
    fields:
      - {slug: heart_rate, kind: number, unit: bpm, tolerance: 5, minimum: 0, maximum: 400}
      - {slug: rhythm, kind: choice, options: [regular, irregular]}
      - slug: axis
        kind: choice
        options:
          - normal
          - {value: left, synonyms: [left axis deviation, leftward]}
          - {value: right, synonyms: [right axis deviation, rightward]}
          - {value: extreme, synonyms: [northwest, indeterminate]}
      - {slug: qrs, name: QRS, kind: choice, options: [narrow, {value: wide, synonyms: [broad]}]}
      - slug: st_t
        name: ST/T
        kind: choice
        options:
          - normal
          - {value: st_elevation, label: ST elevation}
          - {value: st_depression, label: ST depression}
          - {value: t_wave_inversion, label: T-wave inversion, synonyms: [inverted T waves, T waves inverted]}
          - not_assessable
      - {slug: qtc, name: QTc, kind: choice, options: [normal, prolonged, not_assessable]}

  - slug: diagnoses
    name: Diagnoses
    dimension: ECG interpretation
    prompt: Which diagnoses does this 12-lead ECG show?
    primary_metric: f1
    fields:
      - slug: diagnoses
        kind: labels
        options:
          - {value: NORM, label: Normal ECG, synonyms: [正常心电图]}
          - {value: SB, label: Sinus bradycardia, synonyms: [窦性心动过缓]}
          - {value: STACH, label: Sinus tachycardia, synonyms: [窦性心动过速]}
          - {value: AF, label: Atrial fibrillation, synonyms: [AFib, 心房颤动, 房颤]}
          - {value: AFL, label: Atrial flutter, synonyms: [心房扑动, 房扑]}
          - {value: SVT, label: Supraventricular tachycardia, synonyms: [AVNRT, AVRT]}
          - {value: VT, label: Ventricular tachycardia, synonyms: [室性心动过速]}
          - {value: PACED, label: Paced rhythm, synonyms: [pacemaker rhythm]}
          - {value: PAC, label: Atrial premature complexes, synonyms: [APC, premature atrial complexes, atrial ectopics]}
          - value: PVC
            label: Ventricular premature complexes
            synonyms: [VPC, premature ventricular complexes, ventricular ectopics]
          - {value: 1AVB, label: First-degree AV block, synonyms: [1st degree block, 1st degree AV block]}
          - {value: 2AVB, label: Second-degree AV block, synonyms: [2nd degree AV block, Mobitz, Wenckebach]}
          - {value: 3AVB, label: Third-degree AV block, synonyms: [complete heart block, CHB]}
          - {value: LBBB, label: Left bundle branch block, synonyms: [左束支传导阻滞]}
          - {value: RBBB, label: Right bundle branch block, synonyms: [右束支传导阻滞]}
          - {value: IRBBB, label: Incomplete right bundle branch block, synonyms: [incomplete RBBB]}
          - {value: LAFB, label: Left anterior fascicular block, synonyms: [left anterior hemiblock]}
          - {value: LPFB, label: Left posterior fascicular block, synonyms: [left posterior hemiblock]}
          - {value: IVCD, label: Non-specific conduction delay, synonyms: [intraventricular conduction delay]}
          - {value: WPW, label: Pre-excitation, synonyms: [Wolff-Parkinson-White]}
          - {value: LVH, label: Left ventricular hypertrophy}
          - {value: RVH, label: Right ventricular hypertrophy}
          - {value: LAE, label: Left atrial enlargement}
          - {value: RAE, label: Right atrial enlargement}
          - {value: STEMI, label: Acute ST-elevation infarction, synonyms: [ST-elevation myocardial infarction]}
          - {value: OLDMI, label: Old myocardial infarction, synonyms: [old MI, prior infarction]}
          - {value: ISCH, label: Ischaemic ST/T changes, synonyms: [ischaemia, ischemia]}
          - {value: NSTT, label: Non-specific ST/T changes}
          - {value: LQT, label: Long QT, synonyms: [prolonged QT, QT prolongation]}
          - {value: LOWV, label: Low QRS voltage, synonyms: [low voltage]}

  - slug: report
    name: Report
    dimension: Reporting
    prompt: Write a short clinical report of this 12-lead ECG, with the rhythm, rate, any abnormality and your conclusion.
    primary_metric: composite
    rubric: holistic
    fields:
      - {slug: report, kind: text}
