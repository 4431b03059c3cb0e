"""The everyday words that the rules rely on."""


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# They can follow an answer without turning it into a description of something else.
CONNECTIVES = words("""
    a an the and or nor but with without in at on of for to as by from is are was were be it this that there which
    because due since given based so though although however throughout overall here not no than rather then while
    before after across except apart aside despite if would seems appears i vs versus about around approximately
""")

# They can come before an answer without being about something else.
FILLER = words("""
    a an the this that it it's its they there these i i'd i'm we my is are was were be been being to of in on as at
    also too both all occasional frequent some extreme still quite very rather most more overall
    here now so thus hence therefore then and or nor either
    neither not no appears appear appeared seems seem looks look remains remain shows show showing has have say think
    believe would will could may might can considered classified described best within answer option options choice
    choose select pick go correct right probable likely possible perhaps maybe borderline based consistent with
    indicates indicating suggests suggesting suggestive indeed fact wait correction present seen noted found
    about around approximately approx roughly circa ca estimated estimate est calculated measured measures measuring
    comes out gives giving equals average averaging mean between from ranges ranging varies varying near close value
    为 是 呈 约 大 在 于 的 示 显 提 选 择 项 应 该 故 和 及 与 均 属 基 本 对 绝 明 计 估
""")

RECORDING = words("ecg ekg electrocardiogram tracing recording image strip study 心 电 图")

# An option made of these alone could describe anything, so it counts only where it is said of its own field.
GENERIC = words("""
    normal abnormal yes no none not left right extreme present absent positive negative true false low high mild
    moderate severe regular irregular narrow wide broad prolonged short long fast slow visible assessable applicable
    unknown other good poor fair borderline indeterminate increased decreased above below within the range limit
    正 常 异 是 否 有 无 左 右 偏 宽 窄 延 长
""")

# They add nothing to a label: "Estimated heart rate" and "Rhythm assessment" name the field.
LABEL_FILLER = words("""
    the my final estimated approximate approx average mean calculated measured overall assessment analysis
    classification category value estimate correct best selected most likely
""")
