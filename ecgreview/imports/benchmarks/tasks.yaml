# Tasks that benchmarks offer beyond those of the ecgbench and ecg-encoders templates. A task ending in "-labels" takes
# its options from diagnoses.csv.
name: Further tasks
tasks:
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
