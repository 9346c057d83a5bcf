"""The words of column headers and of cells, in English, German, French, Spanish, Portuguese, Japanese, Korean and
Chinese. Case, accents, spaces and punctuation don't count, except in `MISSING`."""


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in text.split(","))


FILLERS = _words("of, the, your, s, what, is, please, enter, de, du, des, d, l, la, le, del, el, do, da, der, 第, の")
CODE = _words("""
    id, identifier, code, no, nr, num, number, ref, reference, key, nummer, kennung, numero, n, identifiant, codigo,
    identificador, 番号, コード, 번호, 코드, 아이디, 编号, 編號, 号, 代码
""")
NAME = _words("name, full name, initials, nom, nombre, nome, 名, 名前, 氏名, 이름, 성명, 명, 姓名, 名称")

ESSAY = _words("""
    essay, text, response, answer, script, paper, submission, composition, writing, document, doc, aufsatz, arbeit,
    antwort, klausur, texte, copie, redaction, dissertation, essai, reponse, texto, ensayo, redaccion, respuesta,
    redacao, resposta, ensaio, 作文, 小論文, 答案, 解答, 回答, エッセイ, レポート, 에세이, 작문, 답안, 글, 논술, 응답,
    文章, 答卷
""")
TEXT = _words("""
    full text, essay text, response text, answer text, text response, essay body, essay content, body, student response,
    student answer, student essay, online text, submission text, aufsatztext, volltext, texte copie, texte redaction,
    texto ensayo, texto redacao, texto completo, 本文, テキスト, 作文本文, 答案本文, 解答文, 본문, 텍스트, 답안 내용,
    正文, 文本, 作文内容, 作文正文
""")
WRITER = _words("""
    student, person, persons, students, candidate, examinee, examinees, pupil, learner, writer, author, participant,
    test taker, testee, respondent, user, pid, schuler, schulerin, schueler, schuler in, prufling, kandidat, kandidaten,
    応募者, teilnehmer, verfasser, eleve, etudiant, candidat, auteur, estudiante, alumno, alumna, alumno a, candidato,
    autor, aluno, aluna, aluno a, estudante, participante, 受験者, 生徒, 学生, 学習者, 児童, 受検者, 학생, 응시자,
    reviewee, evaluatee, assessee, ratee, gradee, markee, appraisee,
    수험자, 수험생, 작성자, 학습자, 考生, 學生, 作者
""")
WRITER_CODE = _words("""
    matrikelnummer, matrikel, matricule, matricula, idstud, roll no, roll number, id number, sid, sis user id, 学籍番号,
    受験番号, 학번, 수험번호, 学号, 學號, 考号, 准考证号
""")
BARE_ID = _words("id, identifier, uid, uuid, kennung, identifiant, identificador, 아이디")
ACCOUNT = _words("""
    email, email address, mail, username, login, e mail adresse, adresse e mail, correo, correo electronico,
    direccion correo electronico, endereco e mail, メールアドレス, ユーザー名, 이메일, 이메일 주소, 电子邮件地址, 邮箱,
    sis login id
""")
FULL_NAME = _words("nom complet, nom et prenom, nom prenom, nombre completo, nombre y apellidos, nome completo")
GIVEN_NAME = _words("first name, given name, forename, vorname, prenom")
FAMILY_NAME = _words("last name, surname, family name, nachname, nom famille, apellido, apellidos, sobrenome, 姓")
FILE = _words("file, filename, datei, dateiname, fichier, archivo, arquivo, ファイル名, 파일명, 文件名")
COUNTER = _words("index, row, seq, lfd nr, 出席番号, 序号, 연번, 순번")

RATER = _words("""
    rater, raters, marker, markers, grader, judge, judges, scorer, assessor, examiner, reader, reviewer, evaluator,
    annotator, coder, marked by, graded by, rated by, scored by, bewerter, bewerterin, bewerter in, beurteiler,
    bewertet von, evalue par, calificado por, avaliado por,
    beurteiler in, korrektor in, gutachter in, prufer, pruferin, prufer in, pruefer, korrektor, korrektorin, gutachter,
    correcteur, correctrice, evaluateur, examinateur, juge, noteur, evaluador, evaluadora, evaluador a, corrector,
    calificador, examinador, juez, avaliador, avaliadora, avaliador a, corretor, 評価者, 採点者, 評定者, 審査員,
    评分教师, 阅卷教师, 심사위원, 採点官, 채점자, 평가자, 평정자, 채점위원, 评分员, 评分者, 评分人, 评卷人, 评卷员,
    阅卷人, 阅卷员, 阅卷老师, 评分老师, 评卷老师, 评委, 评价者, 評分者, 評分員
""")
TEACHER = _words("""
    teacher, tutor, instructor, human, lehrer, lehrerin, lehrkraft, enseignant, professeur, profesor, profesora,
    profesor a, professora, docente, professor, 教員, 教師, 先生, 교사, 教师, 老师
""")

SCORE = _words("""
    score, scores, mark, marks, rating, ratings, points, pts, punkte, punktzahl, bewertung, wertung, note, notation,
    nota, puntuacion, puntaje, calificacion, puntos, pontuacao, pontos, 得点, 点数, 評点, 評定, スコア, 評価点, 素点,
    점수, 평점, 득점, 分数, 得分, 评分, 分數, 評分, 成绩, 成績
""")
SCORE_KIND = _words("essay, human, raw, given, awarded, resolved, domain 1, writing, rater, 作文")
OVERALL = _words("""
    overall, holistic, holistic essay, global, globale, gesamteindruck, holistisch, 総合, 総合評価, 종합, 综合, 总体,
    总评
""")
GRADE = _words("""
    grade, band, level, result, cefr, cefr level, letter grade, label, value, evaluation, ergebnis, wert, zensur,
    niveau, resultat, nivel, resultado, evaluacion, avaliacao, conceito, 評価, 採点, 点, 등급, 성적, 평가, 等级, 分
""")
SUMMARY = _words("""
    total, totals, subtotal, average, averages, avg, mean, final, agreed, consensus, std dev, stdev, standard deviation,
    points possible, summe, gesamt, gesamtpunktzahl, gesamtnote, gesamtpunkte, moderated, adjudicated, out of,
    max points, max marks, max score, maximum mark, full marks, 満点, 만점, 满分, gesamtergebnis, insgesamt, mittelwert,
    durchschnitt, schnitt, endnote, moyenne, somme, totaux, finale, promedio, media, totales, totais, 合計, 合計点,
    平均, 平均点, 平均値, 総計, 小計, 総合点, 합계, 평균, 총점, 총계, 合计, 总分, 总计, 平均分, 平均值, 總分
""")
SUMMARY_STEMS = _words("""
    total, average, avg, mean, summe, mittelwert, durchschnitt, moyenne, promedio, 合計, 平均, 합계, 평균, 合计
""")
"""Enough to mark a longer label, such as `Mean of both`, as a summary."""
SUMMARY_KIND = _words("""
    class, grand, overall, group, row, column, weighted, classe, clase, turma, general, generale, geral
""")
MAYBE_SUMMARY = _words("""
    weighted, gewichtet, ponderee, ponderada,
    sum, suma, soma, max, min, maximum, minimum, median, mode, sd, std, count, n, range, 計, 계, 最高, 最低
""")
"""Also names of people, so they count only in the company of other evidence."""

ITEM = _words("""
    item, items, criterion, criteria, trait, traits, dimension, aspect, category, rubric, domain, skill, kriterium,
    kategorie, critere, criterio, competencia, dimensao, 観点, 評価観点, 項目, 評価項目, 基準, 評価基準, 항목, 평가항목,
    기준, 평가기준, 채점기준, 준거, 영역, 평가영역, 维度, 项目, 标准, 评分标准, 评分项, 评分维度, 指标
""")
TASK = _words("""
    task, tasks, question, assignment, aufgabe, tache, exercice, tarea, pregunta, tarefa, questao, 課題, 設問, 問題,
    과제, 문항, 任务, 试题
""")
PROMPT = _words("""
    prompt, essay set, topic, essay topic, theme, thema, sujet, tema, テーマ, 題目, お題, プロンプト, 주제, 논제,
    프롬프트, 题目, 主题, 作文题目
""")
PROMPT_TEXT = _words("""
    prompt text, task text, question text, instructions, aufgabenstellung, consigne, enonce, consigna, enunciado,
    課題文, 問題文, 제시문, 지시문, 题干
""")
TIME = _words("""
    time, date, timestamp, datetime, period, occasion, day, week, session, date time, date marked, marked at, marked on,
    rated at, rated on, graded at, graded on, scored at, marking date, rating date, rating time, date rated,
    date graded, zeit, datum, zeitpunkt, zeitstempel, heure, temps, horodateur, horodatage, fecha, hora, tiempo,
    marca temporal, data, carimbo data hora, 日時, 日付, 時刻, 時間, 採点日, 採点日時, 評価日, タイムスタンプ, 날짜,
    일시, 시간, 일자, 채점일, 채점일시, 타임스탬프, 日期, 时间, 评分时间, 评分日期, 时间戳记
""")
FORM_TIME = _words("""
    timestamp, completion time, zeitstempel, horodateur, horodatage, marca temporal, carimbo de data hora,
    タイムスタンプ, 타임스탬프, 时间戳记
""")
"""The column by which a form's export is known."""

CRITERIA = _words("""
    content, ideas, organization, organisation, structure, style, voice, grammar, vocabulary, vocab, syntax, cohesion,
    coherence, phraseology, conventions, mechanics, spelling, punctuation, fluency, sentence fluency, word choice,
    accuracy, argument, argumentation, evidence, thesis, development, focus, clarity, analysis, expression,
    language use, task achievement, task response, lexical resource, coherence and cohesion, prompt adherence,
    narrativity, creativity, inhalt, aufbau, struktur, stil, ausdruck, grammatik, wortschatz, rechtschreibung, contenu,
    grammaire, vocabulaire, orthographe, syntaxe, contenido, organizacion, estructura, estilo, gramatica, vocabulario,
    ortografia, coherencia, conteudo, organizacao, estrutura, coesao, coerencia, 内容, 構成, 表現, 文法, 語彙, 論理,
    内容点, 내용, 구성, 조직, 표현, 문법, 어휘, 结构, 表达, 语法, 词汇
""")
LANGUAGE = _words("language, sprache, langue, idioma, lengua, lingua, linguagem, 言語, 언어, 语言")
"""A criterion beside other criteria; otherwise a fact about the writer."""
REMARKS = _words("""
    comment, comments, feedback, notes, remark, remarks, title, source text, kommentar, bemerkung, bemerkungen,
    anmerkung, commentaire, commentaires, remarque, remarques, comentario, comentarios, observaciones, observacoes,
    コメント, 備考, 講評, 비고, 의견, 备注, 评语
""")
BACKGROUND = _words("""
    gender, sex, female, male, age, class, classroom, group, section, form, year, year group, grade level, school,
    centre, center, cohort, country, region, race, ethnicity, race ethnicity, ses, l 1, ell, esl, fold, split, set,
    batch, term, semester, room, seat, attendance, words, word count, num words, length, pages, duration, minutes,
    weight, rank, percent, percentage, difference, diff, gap, flag, late, status, type, version, panel,
    identifying info, prediction id, predictionid, geschlecht, alter, klasse, gruppe, kurs, schule, jahrgang, worter,
    sexe, classe, groupe, ecole, annee, mots, ecart, sexo, genero, edad, clase, grupo, curso, escuela, palabras, idade,
    turma, escola, serie, palavras, 性別, 年齢, 学年, 組, クラス, 学級, 学校, 文字数, 順位, 성별, 나이, 학년, 반, 학급,
    place, position, platz, rang, progress, finished, location latitude, location longitude, response type,
    start date, end date, recorded date, attempt, attempts, seconds,
    학교, 글자수, 석차, 性别, 年龄, 年级, 班级, 班, 字数, 排名
""")
OTHER_MARKS = _words("""
    target, predicted, prediction, expected, baseline, prior, previous, ks, fft, alis, midyis, yellis, gpa, penalty,
    late, bonus, ziel, prognose, objectif, objetivo, meta, 目標, 목표, 目标
""")
"""Alone, or with a word for a mark: a figure on the marks' own scale that no rater gave this essay."""
NO_RATERS = _words("mock, mocks, attainment, effort, behaviour, homework, coursework, sats, age, year, term")
"""As the last word of a header among raters' names: another figure about the pupil."""

ORDINALS = (
    _words("first, erster, erste, erst, premier, premiere, primer, primero, primera, primeiro, primeira, 第一"),
    _words("second, zweiter, zweite, zweit, seconde, deuxieme, segundo, segunda, 第二"),
    _words("third, dritter, dritte, dritt, troisieme, tercer, tercero, tercera, terceiro, terceira, 第三"),
)

MISSING = _words("""
    absent, abs, abs., absence, na, n/a, n.a., n.a, #n/a, <na>, nan, null, none, nil, missing, blank, exempt, excused,
    ex, x, not submitted, no submission, not marked, not graded, ungraded, unmarked, no show, dns, ns, n/s, sick, ill,
    withdrawn, pending, tbd, ., ?, /, ×, fehlt, fehlend, abwesend, krank, entschuldigt, k.a., k. a., n.b., #nv, absente,
    absent(e), non noté, non rendu, nn, ausente, falta, faltou, no presentado, np, n/d, #n/d, s/n, 欠席, 欠, 欠測, 欠損,
    未提出, 未受験, 未採点, なし, 결석, 결시, 미제출, 미응시, 없음, 缺考, 缺席, 缺, 缺交, 未交, 未提交, 无
""")

MONTHS = (
    _words("jan, january, januar, janner, janv, janvier, ene, enero, janeiro"),
    _words("feb, february, februar, fev, fevr, fevrier, febrero, fevereiro"),
    _words("mar, march, marz, mrz, mars, marzo, marco"),
    _words("apr, april, avr, avril, abr, abril"),
    _words("may, mai, mayo, maio"),
    _words("jun, june, juni, juin, junio, junho"),
    _words("jul, july, juli, juil, juillet, julio, julho"),
    _words("aug, august, aout, ago, agosto"),
    _words("sep, sept, september, septembre, septiembre, set, setembro"),
    _words("oct, october, okt, oktober, octobre, octubre, out, outubro"),
    _words("nov, november, novembre, noviembre, novembro"),
    _words("dec, december, dez, dezember, decembre, dic, diciembre, dezembro"),
)
