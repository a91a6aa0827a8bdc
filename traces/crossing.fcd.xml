<?xml version="1.0" encoding="UTF-8"?>
<!-- Six cars cross at the origin, each there for ten seconds. In the format of SUMO, but not from it. -->
<fcd-export>
    <timestep time="0.00">
        <vehicle id="east.0" x="-100.00" y="-1.60" angle="90.00" speed="20.00"/>
    </timestep>
    <timestep time="2.00">
        <vehicle id="east.0" x="-60.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.0" x="1.60" y="-100.00" angle="0.00" speed="20.00"/>
    </timestep>
    <timestep time="4.00">
        <vehicle id="east.0" x="-20.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.0" x="1.60" y="-60.00" angle="0.00" speed="20.00"/>
        <vehicle id="east.1" x="-100.00" y="-1.60" angle="90.00" speed="20.00"/>
    </timestep>
    <timestep time="6.00">
        <vehicle id="east.0" x="20.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.0" x="1.60" y="-20.00" angle="0.00" speed="20.00"/>
        <vehicle id="east.1" x="-60.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.1" x="1.60" y="-100.00" angle="0.00" speed="20.00"/>
    </timestep>
    <timestep time="8.00">
        <vehicle id="east.0" x="60.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.0" x="1.60" y="20.00" angle="0.00" speed="20.00"/>
        <vehicle id="east.1" x="-20.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.1" x="1.60" y="-60.00" angle="0.00" speed="20.00"/>
        <vehicle id="east.2" x="-100.00" y="-1.60" angle="90.00" speed="20.00"/>
    </timestep>
    <timestep time="10.00">
        <vehicle id="east.0" x="100.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.0" x="1.60" y="60.00" angle="0.00" speed="20.00"/>
        <vehicle id="east.1" x="20.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.1" x="1.60" y="-20.00" angle="0.00" speed="20.00"/>
        <vehicle id="east.2" x="-60.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.2" x="1.60" y="-100.00" angle="0.00" speed="20.00"/>
    </timestep>
    <timestep time="12.00">
        <vehicle id="north.0" x="1.60" y="100.00" angle="0.00" speed="20.00"/>
        <vehicle id="east.1" x="60.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.1" x="1.60" y="20.00" angle="0.00" speed="20.00"/>
        <vehicle id="east.2" x="-20.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.2" x="1.60" y="-60.00" angle="0.00" speed="20.00"/>
    </timestep>
    <timestep time="14.00">
        <vehicle id="east.1" x="100.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.1" x="1.60" y="60.00" angle="0.00" speed="20.00"/>
        <vehicle id="east.2" x="20.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.2" x="1.60" y="-20.00" angle="0.00" speed="20.00"/>
    </timestep>
    <timestep time="16.00">
        <vehicle id="north.1" x="1.60" y="100.00" angle="0.00" speed="20.00"/>
        <vehicle id="east.2" x="60.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.2" x="1.60" y="20.00" angle="0.00" speed="20.00"/>
    </timestep>
    <timestep time="18.00">
        <vehicle id="east.2" x="100.00" y="-1.60" angle="90.00" speed="20.00"/>
        <vehicle id="north.2" x="1.60" y="60.00" angle="0.00" speed="20.00"/>
    </timestep>
    <timestep time="20.00">
        <vehicle id="north.2" x="1.60" y="100.00" angle="0.00" speed="20.00"/>
    </timestep>
</fcd-export>
