# Tasks that benchmarks offer beyond those of the ecgbench template. A task ending in "-labels" takes its options from
# diagnoses.csv. The codes of the PTB-XL tasks are those of its scp_statements.csv (CC BY 4.0).
name: Further tasks
tasks:
  - slug: ptbxl-sub
    name: PTB-XL subclasses
    dimension: PTB-XL
    benchmark: ptbxl-sub
    prompt: Which of these diagnoses does this 12-lead ECG show?
    fields:
      - slug: subclass
        kind: labels
        options:
          - {value: NORM, label: Normal ECG}
          - {value: IMI, label: Inferior myocardial infarction}
          - {value: AMI, label: Anterior myocardial infarction, synonyms: [anteroseptal myocardial infarction]}
          - {value: LMI, label: Lateral myocardial infarction}
          - {value: PMI, label: Posterior myocardial infarction}
          - {value: STTC, label: Other ST/T change}
          - {value: NST_, label: Non-specific ST changes}
          - {value: ISC_, label: Non-specific ischaemia, synonyms: [non-specific ischemia]}
          - {value: ISCA, label: Anterior or lateral ischaemia, synonyms: [anterior or lateral ischemia]}
          - {value: ISCI, label: Inferior ischaemia, synonyms: [inferior ischemia]}
          - value: LAFB/LPFB
            label: Left fascicular block
            synonyms: [LAFB, LPFB, left anterior fascicular block, left posterior fascicular block]
          - {value: _AVB, label: AV block}
          - {value: IRBBB, label: Incomplete right bundle branch block}
          - {value: CRBBB, label: Complete right bundle branch block}
          - {value: ILBBB, label: Incomplete left bundle branch block}
          - {value: CLBBB, label: Complete left bundle branch block}
          - {value: IVCD, label: Non-specific intraventricular conduction disturbance}
          - {value: WPW, label: Wolff-Parkinson-White pattern}
          - {value: LVH, label: Left ventricular hypertrophy}
          - {value: RVH, label: Right ventricular hypertrophy}
          - {value: SEHYP, label: Septal hypertrophy}
          - {value: LAO/LAE, label: Left atrial overload or enlargement, synonyms: [left atrial enlargement]}
          - {value: RAO/RAE, label: Right atrial overload or enlargement, synonyms: [right atrial enlargement]}

  - slug: ptbxl-form
    name: PTB-XL form statements
    dimension: PTB-XL
    benchmark: ptbxl-form
    prompt: Which of these features of the waveform does this 12-lead ECG show?
    fields:
      - slug: form
        kind: labels
        options:
          - {value: NDT, label: Non-diagnostic T abnormalities}
          - {value: NST_, label: Non-specific ST changes}
          - {value: DIG, label: Digitalis effect}
          - {value: LNGQT, label: Long QT interval}
          - {value: ABQRS, label: Abnormal QRS}
          - {value: PVC, label: Ventricular premature complex}
          - {value: STD_, label: Non-specific ST depression}
          - {value: VCLVH, label: Voltage criteria for left ventricular hypertrophy}
          - {value: QWAVE, label: Q waves}
          - {value: LOWT, label: Low-amplitude T waves}
          - {value: NT_, label: Non-specific T-wave changes}
          - {value: PAC, label: Atrial premature complex}
          - {value: LPR, label: Prolonged PR interval}
          - {value: INVT, label: Inverted T waves}
          - {value: LVOLT, label: Low QRS voltage}
          - {value: HVOLT, label: High QRS voltage}
          - {value: TAB_, label: T-wave abnormality}
          - {value: STE_, label: Non-specific ST elevation}
          - {value: PRC(S), label: Premature complexes of unstated origin}

  - slug: ptbxl-rhythm
    name: PTB-XL rhythm statements
    dimension: PTB-XL
    benchmark: ptbxl-rhythm
    prompt: Which of these rhythms does this 12-lead ECG show?
    fields:
      - slug: rhythm
        kind: labels
        options:
          - {value: SR, label: Sinus rhythm}
          - {value: AFIB, label: Atrial fibrillation}
          - {value: STACH, label: Sinus tachycardia}
          - {value: SARRH, label: Sinus arrhythmia}
          - {value: SBRAD, label: Sinus bradycardia}
          - {value: PACE, label: Paced rhythm}
          - {value: SVARR, label: Supraventricular arrhythmia}
          - {value: BIGU, label: Bigeminy}
          - {value: AFLT, label: Atrial flutter}
          - {value: SVTAC, label: Supraventricular tachycardia}
          - {value: PSVT, label: Paroxysmal supraventricular tachycardia}
          - {value: TRIGU, label: Trigeminy}

  - slug: code-test
    name: CODE-test
    dimension: CODE
    benchmark: code-test
    prompt: Which of these six findings does this 12-lead ECG show, if any?
    fields:
      - slug: findings
        kind: labels
        options:
          - {value: 1dAVb, label: First-degree AV block, synonyms: [1st degree AV block]}
          - {value: RBBB, label: Right bundle branch block}
          - {value: LBBB, label: Left bundle branch block}
          - {value: SB, label: Sinus bradycardia}
          - {value: AF, label: Atrial fibrillation, synonyms: [AFib]}
          - {value: ST, label: Sinus tachycardia}

  - slug: chapman-labels
    name: Chapman-Shaoxing diagnoses
    benchmark: chapman-labels
    <<: &challenge_labels
      dimension: PhysioNet Challenge
      prompt: Which of these diagnoses does this 12-lead ECG show?
      fields:
        - {slug: diagnoses, kind: labels}

  - slug: ningbo-labels
    name: Ningbo diagnoses
    benchmark: ningbo-labels
    <<: *challenge_labels

  - slug: georgia-labels
    name: Georgia diagnoses
    benchmark: georgia-labels
    <<: *challenge_labels

  - slug: cpsc-choice
    name: CPSC 2018, eight options
    dimension: PhysioNet Challenge
    benchmark: cpsc-choice
    prompt: Which one of these does this 12-lead ECG show?
    fields:
      - {slug: answer, kind: choice, lettered: true}
