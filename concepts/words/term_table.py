"""The kinds of name that are known, and each language's generic terms for them.

A row has a noun; how many km across one usually is, with a + if others can lie within it; the
ImageNet categories that show one; then its terms in en, fr, de, es, it, pt and nl, without accents.
The noun is an English term too. A language's first term is its plain word for the noun. An English
term marked ^ may also begin a name, as in Lake Helen. An indented line goes on from the one before.
"""

TABLE = """
national park|40+||national_preserve|parc_national|nationalpark|parque_nacional|parco_nazionale
  |parque_nacional|nationaal_park
national monument|20+
national forest|60+
national lakeshore|20+
national seashore|20+
state park|8+
nature reserve|5+||preserve reservation wildlife_refuge|reserve_naturelle||reserva_natural
  |riserva_naturale
wilderness|30+
park|1.5+||^park|parc|park|parque|parco|parque|park
garden|0.3+||gardens|jardin jardins|garten|jardin jardines|giardino giardini|jardim|tuin
zoo|0.4+|||zoo|zoo tiergarten|zoo|zoo|zoo|zoo
cemetery|0.3|||cimetiere|friedhof|cementerio|cimitero|cemiterio
county|70+|||||condado
continent|5000+
country|300+
state|150+
province|150+|||province|provinz|provincia|provincia|provincia|provincie
region|100+
city|45+
town|45
village|1+|||village|dorf
township|45
district|1.5+||quarter|quartier arrondissement|viertel|barrio|quartiere|bairro|wijk buurt
island|12+||^isle cay ^key|ile|insel|isla|isola|ilha|eiland
archipelago|80+||islands isles|iles|inseln|islas|isole|ilhas
peninsula|90+
cape|1||^cape|cap|kap|cabo|capo|cabo
desert|100+|||desert|wuste|desierto|deserto|deserto
plateau|120+
mountain range|80+||mountains range alps|monts massif|gebirge|sierra
mountain|2|970|^mount peak summit|mont pic|spitze|monte cerro pico|monte|monte
volcano|6+|980||volcan|vulkan|volcan|vulcano|vulcao
hill|1||hills|colline
butte|0.5
mesa|2
ridge|2
pass|0.5||gap|col|pass|paso|passo
valley|10+|979||vallee|tal|valle|valle|vale
basin|4+
canyon|4+||gorge gulch|gorges|schlucht|canon
crater|1||caldera
cave|0.5||caves cavern caverns lava_tube|grotte|hohle|cueva|grotta|gruta
cliff|0.5|972|cliffs bluff ledges|falaise
rock formation|0.1||rock rocks dome
arch|0.05||sea_arch|arc||arco|arco|arco
dune field|8+||dunes
meadow|1||meadows
marsh|1||swamp
forest|4+||woods|foret bois|wald|bosque|bosco|floresta|bos
grove|0.4
tree|0.02
glacier|3||icefield|glacier|gletscher|glaciar|ghiacciaio
lake|3|975|^lake ^loch lakes|lac||lago laguna|lago|lago lagoa
pond|0.2|||etang
pool|0.05||pools
reservoir|3
spring|0.1||springs
geyser|0.05|974
waterfall|0.05||falls fall|cascade chutes|wasserfall|cascada cataratas|cascata cascate|cachoeira
river|60||^rio|riviere fleuve|fluss|rio|fiume|rio|rivier
creek|3||brook stream|ruisseau
canal|3|||canal|kanal|canal|canale|canal|gracht kanaal
ocean|3000
sea|500|||mer||mar|mare|mar|zee
gulf|500||^gulf|golfe||golfo|golfo
bay|2|||baie|bucht|bahia|baia|baia
cove|0.4
inlet|3||fjord
sound|20
channel|20||strait
harbour|1||harbor marina|port|hafen|puerto|porto||haven
beach|0.8|978||plage|strand|playa|spiaggia|praia|strand
viewpoint|0.05||overlook lookout view vista point|belvedere||mirador|belvedere|miradouro
trail|3||path|sentier||sendero|sentiero|trilha
trailhead|0.05
campground|0.3||campsite camp
road|20||drive highway parkway ^route|route||carretera
street|0.7||avenue boulevard lane|rue avenue boulevard montee cours|strasse allee gasse
  |calle avenida paseo rambla|via corso viale|rua avenida|straat
quay|0.7||embankment|quai quais berges|ufer
square|0.15||plaza|place|platz|plaza placa|piazza piazzale|praca largo|plein
bridge|0.2|821 839 888|viaduct|pont passerelle viaduc|brucke|puente|ponte|ponte|brug
tunnel|0.3|||tunnel|tunnel|tunel
dam|0.2|525||barrage
pier|0.2|536|wharf
railway|20||railroad
station|0.2|||gare|bahnhof|estacion|stazione|estacao|station
airport|2|||aeroport|flughafen|aeropuerto|aeroporto|aeroporto
lighthouse|0.02|437||phare|leuchtturm|faro|faro|farol|vuurtoren
tower|0.05||^tower|tour|turm|torre|torre|torre|toren
gate|0.05|||porte|tor|puerta|porta||poort
castle|0.2|483||chateau|schloss|castillo|castello castel|castelo|kasteel
fort|0.2||^fort fortress|fort|festung
palace|0.2|698||palais|palast|palacio palau|palazzo|palacio|paleis
church|0.05|497|chapel|eglise chapelle notre_dame|kirche kapelle|iglesia capilla|chiesa|igreja|kerk
cathedral|0.1|497|minster|cathedrale|dom|catedral|cattedrale duomo|catedral
basilica|0.1|497||basilique|basilika|basilica|basilica|basilica
abbey|0.1|663|monastery|abbaye|kloster|monasterio|abbazia|mosteiro
mosque|0.1|668||mosquee|moschee|mezquita
temple|0.1||shrine|temple|tempel|templo|tempio|templo
synagogue|0.05
museum|0.1||^museum gallery|musee|museum|museo museu|museo|museu|museum
library|0.1|624||bibliotheque|bibliothek|biblioteca|biblioteca|biblioteca
theatre|0.1||theater amphitheater amphitheatre|theatre|theater|teatro|teatro|teatro|theater
opera house|0.1||opera|opera|oper
stadium|0.3||arena ballpark|stade|stadion|estadio|stadio|estadio|stadion
university|1||^university|universite|universitat|universidad|universita|universidade|universiteit
college|0.3
school|0.1||schoolhouse|ecole lycee|schule|escuela|scuola|escola
hospital|0.2|||hopital hotel_dieu|krankenhaus|hospital|ospedale|hospital
observatory|0.1|||observatoire
aquarium|0.1
market|0.2|||marche halles|markt|mercado mercat|mercato|mercado|markt
city hall|0.1||town_hall|hotel_de_ville mairie|rathaus|ayuntamiento|||stadhuis
courthouse|0.1|||palais_de_justice
visitor centre|0.05||visitor_center
hotel|0.1||^hotel inn lodge resort
restaurant|0.02||cafe
building|0.05||house hall cabin bathhouse|maison|haus|casa|casa|casa|huis
farm|0.5||ranch|ferme
estate|0.5||plantation
mine|0.3
mill|0.05|||moulin|muhle|molino|||molen
monument|0.1||memorial|monument|denkmal|monumento|monumento|monumento
statue|0.02||^statue|statue||estatua|statua|estatua
fountain|0.02|562||fontaine|brunnen|fuente|fontana|fonte
festival|0.5||fest carnival|fete festival biennale carnaval|fest|fiesta festival feria
  |festa festival|festa festival
event|0.5||parade marathon show
"""
