"""Files in the layouts of loggers, instruments and agencies. Their values are made up."""

import numpy as np
import pytest

from relufit import TableError, read_table


def rows(count, form):
    """Lines of `form`, which may use the row's number k and three smooth signals."""
    signals = ({"a": np.sin(k), "b": 20 + k / 7, "c": 350 - 3.1 * k} for k in range(count))
    return "".join(form.format(k=k, m=k + 1, **each) + "\n" for k, each in enumerate(signals))


def toa5(*names):
    count = len(names)
    return (
        '"TOA5","Ridge","CR1000","48211","CR1000.Std.32","CPU:met.CR1","7731","Hourly"\n'
        + '"TIMESTAMP","RECORD",' + ",".join(f'"{name}"' for name in names) + "\n"
        + '"TS","RN"' + ',"Deg C"' * count + "\n"
        + '"",""' + ',"Avg"' * count + "\n"
        + '"2024-02-29 23:00:00",0' + ',"NAN"' * count + "\n"
        + rows(23, '"2024-03-01 {k:02}:00:00",{m}' + ",{b:.2f}" * count)
    ).replace("\n", "\r\n")  # fmt: skip


MONTHS = "Year   Jan  Feb  Mar    J-D D-N  Year\n"
ANOMALIES = (
    "        Station index in 0.01 degrees Celsius   base period: 1951-1980\n\n"
    "             sources:  1880-2020 (ships and stations)\n"
    "             Notes: 1950 DJF = Dec 1949 - Feb 1950 ;  ***** = missing\n\n\n"
    "                        AnnMean\n"
    + MONTHS
    + "1900   -18  -24   -9    -17 ***  1900\n"
    + rows(9, "190{m}  {c:4.0f} {b:4.0f} {a:4.0f}   {b:4.0f} {k:3}  190{m}")
    + "\n"
    + MONTHS
    + rows(9, "191{k}  {c:4.0f} {b:4.0f} {a:4.0f}   {b:4.0f} {k:3}  191{k}")
    + "1919   124 **** ****   **** ***  1919\n"
    + MONTHS
    + "\nDivide by 100 to get changes in degrees Celsius (deg-C).\n\n"
    "Example      --      Table Value :      40\n"
    "                        change :    0.40 deg-C  or  0.72 deg-F\n"
)
CERTIFIED = (
    "LAB SET\nDataset Name:  Rod   (Rod.dat)\n\nData:          1 Response  (y)\n"
    "               1 Predictor (x)\n               6 Observations\n\n"
    "        Start 1     Start 2           Parameter     Standard Deviation\n"
    + rows(8, "  b{m} =   {b:6.1f}   {c:8.1f}      {a:17.10E} {b:17.10E}")
    + "\nResidual Sum of Squares:        3.99E-04\nDegrees of Freedom:          4\n\n\n"
    "Data:   y           x\n" + rows(6, "    {b:7.2f}E0   {c:8.1f}E0")
)  # fmt: skip
YEARS = ",".join(f'"{year}"' for year in range(1990, 1996))
FILES = {
    "logger": (toa5("AirT_Avg", "SoilT_Avg"), 24, "TIMESTAMP,RECORD,AirT_Avg,SoilT_Avg"),
    "logger as wide as its first line": (toa5(*"pqrstu"), 24, "TIMESTAMP,RECORD,p,q,r,s,t,u"),
    "logger with one signal": (toa5("T"), 24, "TIMESTAMP,RECORD,T"),
    "logger saved again by a spreadsheet": (
        toa5("T").replace("\r\n", ",,,,,\n").replace(",,,,,", "", 1),
        24,
        "TIMESTAMP,RECORD,T",
    ),
    "logger with a plot's title": (
        '"Plot Title: Pond 4"\n"#","Date Time, GMT-05:00","Temp, °C","Coupler Attached"\n'
        + rows(12, "{m},03/14/24 {m:02}:00:00 AM,{b:.3f},")
        + "13,03/14/24 01:00:00 PM,,Logged\n",
        13,
        "#,Date Time, GMT-05:00,Temp, °C,Coupler Attached",
    ),
    "stars, a repeated name and closing notes": (ANOMALIES, 20, "Year,Jan,Feb,Mar,J-D,D-N"),
    "certified values above a few rows": (CERTIFIED, 6, "y,x"),
    "scope with settings beside the names": (
        "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-3.0e-04,1.0e-06\n"
        + rows(30, "{k},{a:.2e},{b:.2e},"),
        30,
        "X,CH1,CH2",
    ),
    "scope with numbered channels": (
        "x-axis,1,2\nsecond,Volt,Volt\n" + rows(30, "{k:+.3E},{a:+.5E},{b:+.5E}"),
        30,
        "x-axis,1,2",
    ),
    "scope with one channel": (
        "Source,CH1\nSecond,Volt\n" + rows(30, "{k:.3E},{a:.5E}"),
        30,
        "Source,CH1",
    ),
    "scope with a block of settings": (
        "Model,MSO54\nFirmware Version,1.26\n\nPoint Format,Y\nHorizontal Units,s\n"
        "Sample Interval,4e-07\nRecord Length,30\nVertical Offset,0\nVertical Scale,0.5\n,\n"
        "Label,\nTIME,CH1\n" + rows(30, "{k:.3e},{a:.3f}"),
        30,
        "TIME,CH1",
    ),
    "LabVIEW": (
        "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nDecimal_Separator\t,\n"
        "Date\t2024/03/01\nTime\t10:15:02,5\n***End_of_Header***\t\n\t\nChannels\t2\t\t\n"
        "Samples\t30\t30\t\nDate\t2024/03/01\t2024/03/01\t\nY_Unit_Label\tVolts\tVolts\t\n"
        "X0\t0,0E+0\t0,0E+0\t\nDelta_X\t0,001\t0,001\t\n***End_of_Header***\t\t\t\n"
        "X_Value\tForce\tTravel\tComment\n" + rows(30, "{k:f}\t{a:f}\t{b:f}").replace(".", ","),
        30,
        "X_Value,Force,Travel,Comment",
    ),
    "buoy with names and units as comments": (
        "#YY  MM DD WDIR WSPD   PRES\n#yr  mo dy degT m/s     hPa\n"
        + rows(20, "2024 03 {m:02} {c:4.0f} {b:4.1f} 1013.{k}"),
        20,
        "YY,MM,DD,WDIR,WSPD,PRES",
    ),
    "prose as wide as the data": (
        "# Monthly means\n# Values are in ppm.\n" + rows(20, "1970 {m:3} {c:8.2f} {b:8.2f}"),
        20,
        "column 1,column 2,column 3,column 4",
    ),
    "names over some columns": (
        "# Use is free.\n#\n#            decimal     average    #days\n#             date\n"
        + rows(20, "1970 {m:3}    1970.{k:03}      {c:6.2f}      {k:3}"),
        20,
        "column 1,column 2,decimal,average,#days",
    ),
    "years as names": (
        '\ufeff"Data Source","Indicators",\n\n"Last Updated Date","2020-01-01",\n\n'
        f'"Country Name","Code",{YEARS},\n'
        + rows(9, '"Land {k}, The","L{k}X","","{c:.0f}","{k}000","{b:.1f}","{k}500","",')
        + '"Not classified","INX","","","","","","",\n',
        10,
        "Country Name,Code,1990,1991,1992,1993,1994,1995",
    ),
    "wavelengths as names": (
        "400,410,420,430\n" + rows(9, "{a:.3f},{b:.3f},0.{k},1.{k}"),
        9,
        "400,410,420,430",
    ),
    "vectors in brackets": (
        "# Force\n# CofR : (0 0 0)\n#\n# Time \t(total_x total_y total_z)\t(p_x p_y p_z)\n"
        + rows(9, "{k}   \t({a:e} {b:e} {c:e})\t({a:e} {b:e} 0)"),
        9,
        "Time,total_x,total_y,total_z,p_x,p_y,p_z",
    ),
    "coefficients with padded tabs": (
        "# Force coefficients\n# liftDir : (0 1 0)\n# magUInf : 2.0e+01\n#\n"
        "# Time      \tCd          \tCl\n" + rows(9, "{k}           \t{a:e}\t{b:e}"),
        9,
        "Time,Cd,Cl",
    ),
    "airfoil polar": (
        " \n       XFOIL         Version 6.99\n \n Calculated polar for: NACA 2412\n \n"
        " 1 1 Reynolds number fixed          Mach number fixed\n \n"
        " Mach =   0.000     Re =     1.000 e 6     Ncrit =   9.000\n \n"
        "   alpha    CL        CD\n  ------ -------- ---------\n"
        + rows(9, "  {k:6.3f} {a:8.4f} {b:9.5f}"),
        9,
        "alpha,CL,CD",
    ),
    "simulator with percent signs": (
        "% Model:   beam.mph\n% Nodes:   9\n% x        y        T\n"
        + rows(9, "{a:.6f}  {b:.6f}  {c:.3f}"),
        9,
        "x,y,T",
    ),
    "river gauge with formats under the names": (
        "# Provisional data\n#\nagency\tsite\tdatetime\tflow\tcode\n5s\t15s\t20d\t14n\t10s\n"
        + rows(9, "RIV\t1646500\t2024-03-0{m}\t{c:.0f}\tA"),
        9,
        "agency,site,datetime,flow,code",
    ),
    "weather station with estimates": (
        "Hilltop\nLocation 450900E 207200N, Lat 51.761 Lon -1.262, 63 metres amsl\n"
        "Missing data (more than 2 days missing in month) is marked by  ---.\n"
        "   yyyy  mm   tmax    rain     sun\n              degC      mm   hours\n"
        + rows(12, "   1853 {m:3} {b:6.1f} {c:7.1f}     ---"),
        12,
        "yyyy,mm,tmax,rain,sun",
    ),
    "test machine with a closing summary": (
        "Specimen;A-17\nOperator;Ann\nWidth;12,5\n\nTime;Load;Strain\n(s);(kN);(%)\n"
        + rows(12, "{k};{b:.2f};{a:.3f}").replace(".", ",")
        + "\nPeak load;21,57\nEnd of test\n",
        12,
        "Time,Load,Strain",
    ),
    "statistics office with footnotes": (
        "Table 4. Output by region,,\n,,\nRegion,2019,2020\n"
        + rows(8, "Region {k},{c:.1f},{b:.1f}")
        + ",,\n1 Includes estimates.,,\nSource: the office,,\n",
        8,
        "Region,2019,2020",
    ),
    "spectrometer": (
        "Data from run.txt\n\nDate: Fri Mar 01 10:00:00 CET 2024\nIntegration Time (sec): 1.0E-1\n"
        "Number of Pixels in Spectrum: 12\n>>>>>Begin Spectral Data<<<<<\n"
        + rows(12, "{c:.2f}\t{b:.2f}")
        + ">>>>>End Spectral Data<<<<<\n",
        12,
        "column 1,column 2",
    ),
    "count of points above the data": (
        "9\n" + rows(9, "{k},{a:.2f},{b:.2f},{c:.2f}") + "  Index of the centre\n",
        9,
        "column 1,column 2,column 3,column 4",
    ),
    "database console": (
        " id | x\n----+-----\n" + rows(4, "  {k} | {b:.1f}") + "(4 rows)\n",
        4,
        "id,x",
    ),
    "sentence with as many commas as a row": (
        "site,x,y\n" + rows(5, "s{k},{a:.2f},{k}") + "Measured by Ann, Bob, and Cy\n",
        5,
        "site,x,y",
    ),
    "molecular dynamics log": (
        "units metal\nrun 800\nPer MPI rank memory allocation = 3.2 Mbytes\n"
        "   Step          Temp          Press\n"
        + rows(9, "{k:7}00   {c:<14.5f} {a:<14.7f}")
        + "Loop time of 1.25 on 4 procs for 800 steps with 4000 atoms\n\n"
        "Pair    | 0.91 | 72.9\nNeigh   | 0.21 | 16.8\n",
        9,
        "Step,Temp,Press",
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_rows_and_names(name):
    text, count, names = FILES[name]
    frame = read_table(text.encode()).frame
    assert (len(frame), ",".join(frame.columns)) == (count, names)
    assert frame.iloc[:, 1:].select_dtypes("number").notna().any(axis=None)


def test_lines_under_a_named_header_are_still_skipped():
    table = read_table(toa5("T", "U").encode(), header_row=2)
    assert table.frame["RECORD"].tolist() == list(range(24))
    assert table.frame.attrs["units"]["T"] == "Deg C"


def test_stars_are_gaps():
    frame = read_table(ANOMALIES.encode()).frame
    assert frame["Year"].tolist() == list(range(1900, 1920))
    assert frame.isna().sum().tolist() == [0, 0, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("name", "shape", "names"),
    [
        pytest.param("reference.dat", (25, 2), ["y", "x"], id="C42"),
        pytest.param("gas.txt", (360, 7), [], id="C43"),
        pytest.param("scope.csv", (600, 3), ["X", "CH1", "CH2"], id="C44"),
        pytest.param("indicator.csv", (60, 61), ["Country Name", "1960"], id="C45"),
        pytest.param("forces.dat", (40, 13), [], id="C46"),
    ],
)
def test_published_layouts(shared_data, name, shape, names):
    frame = read_table(shared_data / "forms" / name).frame
    assert frame.shape == shape and set(names) <= set(frame)
    assert frame.iloc[:, -2:].dtypes.tolist() == [float, float]


def test_either_of_two_tables_can_be_chosen():
    data = b"x,y\n1,2\n3,4\n\np,q\n5,6\n7,8\n9,1\n"
    with pytest.raises(TableError, match="two tables") as refusal:
        read_table(data)
    frames = [read_table(data, header_row=c.value).frame for c in refusal.value.choices]
    assert [frame.iloc[:, 0].tolist() for frame in frames] == [[1, 3], [5, 7, 9]]
